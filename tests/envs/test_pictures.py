import io
import random
import re

import numpy as np
import pytest
from PIL import Image

from peaktower.envs import TowerPoker, TriPeaks, pictures
from peaktower.evaluators import parse_cards


def test_tripeaks_as_text():
    game = TriPeaks(7)
    game.play("Ac")
    game.play("Kc")
    assert str(game).splitlines() == [
        "          ##                ##                ##",
        "       ##    ##          ##    ##          ##    ##",
        "    ##    ##    ##    ##    ##    ##    ##    ##    ##",
        "       Ad    8h    Tc          8d    9d    3s    Td    7h",
        "",
        "open Kc   stock 23   score 25   streak 2",
    ]


def test_tower_poker_as_text():
    game = TowerPoker("split", deck=range(52), jokers=("red", "black"))
    for move in ("take", "X>2", "draw"):
        game.play(move)
    lines = str(game).splitlines()
    assert lines[2].split() == ["2", "Xr", *[".."] * 4, "|", *[".."] * 5]
    assert lines[-3:] == [
        "player 0   points 0   hand Qc ## ## ## ## ##",
        "player 1   points 0   hand 7c 8c 9c Tc Jc Ac   joker Xb   to place",
        "face up Kc   hidden deck 39",
    ]


@pytest.mark.parametrize("make", [TriPeaks, lambda seed: TowerPoker(seed=seed)])
def test_revealing_names_every_card(make):
    assert sorted(parse_cards(re.findall(r"\b[2-9TJQKA][cdhs]\b", pictures.text(make(0), reveal=True)))) == [*range(52)]


@pytest.mark.parametrize(
    ("make", "shape"),
    [(TriPeaks, (576, 960, 3)), (lambda seed: TowerPoker("wild", seed=seed, hand_size=7), (768, 960, 3))],
)
def test_every_move_changes_a_picture_of_fixed_size(make, shape):
    game, rng = make(0), random.Random(0)
    before = pictures.image(game)
    while not game.over:
        game.play(rng.choice(game.legal_actions()))
        after = pictures.image(game)
        assert (after.shape, after.dtype) == (shape, np.uint8) and not np.array_equal(before, after)
        before = after
    assert np.array_equal(Image.open(io.BytesIO(game._repr_png_())), before)


def test_a_view_is_drawn_from_its_own_side():
    game = TowerPoker(seed=0)

    def paleness(view, rows):
        return (pictures.image(view)[rows] > 230).all(axis=2).mean()

    near, far = slice(640, 732), slice(36, 128)
    assert all(paleness(game.view(seat), near) > 2 * paleness(game.view(seat), far) for seat in (0, 1))
