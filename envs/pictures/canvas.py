"""A card table to draw on: felt, cards, plates and lettering."""

import functools
import io
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from peaktower.evaluators.cards import ACE, BLACK_JOKER, DECK_SIZE, RANK_NAMES, RANKS, RED_JOKER, SUIT_SYMBOLS

Pixel = tuple[int, int]
Size = tuple[int, int]

CREAM, MUTED, GOLD, INK, RED, PURPLE = "#fbf8f0", "#a9cdb8", "#f2c75c", "#1d2129", "#c4262e", "#6b3fa0"
_FELT_CENTRE, _FELT_EDGE, _WOOD, _BACK, _BACK_LINE = (33, 122, 84), (13, 68, 47), "#3d2517", "#23406f", "#6f8fc4"
_SHADE, _CHALK, _VEIL = "#00000048", "#ffffff38", "#23406f40"
_RAIL = 22
_COURT_FIGURES = {"J": "♞", "Q": "♛", "K": "♚"}
# Pillow does not smooth shapes, so they are drawn this much larger and then shrunk.
_ZOOM = 4
_SHADOW_MARGIN = 6


class Canvas:
    """Points are pixels from the top left, and a card's or plate's point is its top left corner."""

    def __init__(self, size: Size, card_size: Size) -> None:
        self.image, self.card_size = _table(size).copy(), card_size

    def card(
        self, at: Pixel, card: int | None, *, became: int | None = None, veiled: bool = False, marked: bool = False
    ) -> None:
        """A card, or a card's back for `None`. A veil shows that the card really lies face down."""
        self._paste(_shadow(self.card_size), (at[0] - _SHADOW_MARGIN, at[1] - _SHADOW_MARGIN))
        self._paste(_back(self.card_size) if card is None else _face(self.card_size, card, became), at)
        if veiled and card is not None:
            self.plate(at, self.card_size, _VEIL, radius=_corner(self.card_size))
        if marked:
            self.plate(at, self.card_size, None, GOLD, radius=_corner(self.card_size))

    def space(self, at: Pixel, size: Size | None = None) -> None:
        """The outline of a place for cards."""
        self.plate(at, size or self.card_size, "#00000018", _CHALK, radius=_corner(self.card_size))

    def plate(
        self, at: Pixel, size: Size, fill: str | None = _SHADE, outline: str | None = None, radius: int = 12
    ) -> None:
        self._paste(_rounded(size, radius, fill, outline), at)

    def write(self, centre: Pixel, words: str, size: int, colour: str = CREAM, width: int = 800) -> None:
        """One centred line, cut short if it is wider than `width`."""
        font, words = _font(size), " ".join(words[:200].split())
        while font.getlength(words) > width:
            words = words[:-2] + "…"
        ImageDraw.Draw(self.image).text(centre, words, colour, font, "mm")

    def png(self) -> bytes:
        self.image.save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def gif_frame(self, caption: str) -> Image.Image:
        """With the caption on the near rail. All frames share 256 colours, so that a GIF stores only what changes."""
        self.write((self.image.width // 2, self.image.height - _RAIL // 2), caption, 14)
        return self.image.quantize(palette=_palette(), dither=Image.Dither.NONE)

    def _paste(self, sprite: Image.Image, at: Pixel) -> None:
        self.image.paste(sprite, at, sprite)


@functools.cache
def _palette() -> Image.Image:
    sample = Canvas((480, 320), (64, 88))
    sample.plate((30, 230), (420, 60), outline=GOLD)
    sample.plate((40, 240), (40, 40), GOLD)
    sample.write((260, 260), "Peaktower", 30, MUTED)
    sample.space((30, 130), (420, 88))
    for place, card in enumerate((None, 10, 24, 52, 11, 23)):
        sample.card((32 + 70 * place, 34), card, veiled=place > 3)
    return sample.image.quantize()


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf"), size)


@functools.cache
def _table(size: Size) -> Image.Image:
    inner = (size[0] - 2 * _RAIL, size[1] - 2 * _RAIL)
    across, down = np.meshgrid(*(np.linspace(-1, 1, length) for length in inner))
    dimness = ((across**2 + down**2) / 2)[..., None] ** 0.8
    felt = Image.fromarray(np.uint8(np.multiply(_FELT_CENTRE, 1 - dimness) + np.multiply(_FELT_EDGE, dimness)))
    table = Image.new("RGB", size, _WOOD)
    table.paste(felt, (_RAIL, _RAIL), _rounded(inner, 26, INK, None))
    inlay = _rounded((inner[0] + 2, inner[1] + 2), 27, None, "#a67c3d")
    table.paste(inlay, (_RAIL - 1, _RAIL - 1), inlay)
    return table


def _corner(card_size: Size) -> int:
    return card_size[0] // 10


def _large(size: Size, radius: int, fill: str | None, outline: str | None, line: int) -> Image.Image:
    sprite = Image.new("RGBA", (size[0] * _ZOOM, size[1] * _ZOOM))
    box = (0, 0, sprite.width - 1, sprite.height - 1)
    ImageDraw.Draw(sprite).rounded_rectangle(box, radius * _ZOOM, fill, outline, line * _ZOOM)
    return sprite


@functools.cache
def _rounded(size: Size, radius: int, fill: str | None, outline: str | None) -> Image.Image:
    return _large(size, radius, fill, outline, 3 if outline == GOLD else 2).reduce(_ZOOM)


@functools.cache
def _shadow(size: Size) -> Image.Image:
    shadow = Image.new("RGBA", (size[0] + 2 * _SHADOW_MARGIN, size[1] + 2 * _SHADOW_MARGIN))
    shadow.paste(_rounded(size, _corner(size), "#00000070", None), (_SHADOW_MARGIN, _SHADOW_MARGIN + 1))
    return shadow.filter(ImageFilter.GaussianBlur(2))


@functools.cache
def _back(size: Size) -> Image.Image:
    sprite = _large(size, _corner(size), CREAM, "#b9b4a6", 1)
    border, pitch = 4 * _ZOOM, 11 * _ZOOM
    lattice = Image.new("RGB", (sprite.width - 2 * border, sprite.height - 2 * border), _BACK)
    pen, height = ImageDraw.Draw(lattice), lattice.height
    for start in range(-height, lattice.width + height, pitch):
        pen.line((start, 0, start + height, height), _BACK_LINE, 3)
        pen.line((lattice.width - start, 0, lattice.width - start - height, height), _BACK_LINE, 3)
    sprite.paste(lattice, (border, border), _large((size[0] - 8, size[1] - 8), 4, INK, None, 0))
    return sprite.reduce(_ZOOM)


def _colour(card: int) -> str:
    if card >= DECK_SIZE:
        return {RED_JOKER: RED, BLACK_JOKER: INK}.get(card, PURPLE)
    return RED if SUIT_SYMBOLS[card // RANKS] in "♦♥" else INK


@functools.cache
def _face(size: Size, card: int, became: int | None) -> Image.Image:
    """The index runs along the top edge, which is all that shows of a covered card."""
    sprite = _large(size, _corner(size), CREAM if card < DECK_SIZE else "#fdeebb", "#b9b4a6", 1)
    pen, unit, colour = ImageDraw.Draw(sprite), sprite.width / 100, _colour(card)

    def put(x: float, y: float, words: str, height: int, anchor: str = "mm", fill: str = colour) -> None:
        pen.text((x * unit, y * unit), words, fill, _font(round(height * unit)), anchor)

    def put_index(shown: int) -> str:
        rank, suit = RANK_NAMES[shown % RANKS], SUIT_SYMBOLS[shown // RANKS]
        # A ten is set tight, to show in a fan as the other ranks do.
        for x, letter in ((4, "I"), (13, "0")) if rank == "T" else ((6, rank),):
            put(x, 21, letter, 30, "lm", _colour(shown))
        put(94, 20, suit, 34, "rm", _colour(shown))
        return suit

    if card >= DECK_SIZE:
        if became is None:
            put(50, 21, "JOKER", 23)
        else:
            put_index(became)
            put(52, 21, "★", 22)
        put(50, 84, "★", 80)
    elif figure := _COURT_FIGURES.get(RANK_NAMES[card % RANKS]):
        put_index(card)
        frame = (12 * unit, 44 * unit, 88 * unit, sprite.height - 11 * unit)
        pen.rounded_rectangle(frame, 6 * unit, "#f6e7bd", "#c9a24a", round(2 * unit))
        put(50, 84, figure, 76)
    else:
        put(50, 84, put_index(card), 96 if card % RANKS == ACE else 76)
    return sprite.reduce(_ZOOM)
