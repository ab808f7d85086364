"""A short lesson for each game: fixed deals, played through the real rules, and stored nowhere."""

from peaktower.app.scenes import Json, scene
from peaktower.envs.games import game_spec
from peaktower.evaluators.cards import DECK_SIZE, parse_cards

#: What the learner reads, and the moves that follow. The first is the learner's to make.
Lesson = list[tuple[str, str]]

_TRIPEAKS: Lesson = [
    ("Play a card one rank above or below the open card. Suits play no part. On the jack, play the queen.", "Qs"),
    ("The queen is now the open card. Each card of a streak scores 5 more than the last. Play the king.", "Kd"),
    ("A card turned up, because both cards below it are gone. King and ace are neighbours: play the ace.", "Ah"),
    ("So are ace and two. Play the two.", "2c"),
    ("Nothing fits now. Draw from the stock: it costs nothing, but ends the streak.", "draw"),
    ("Each peak's top adds 100. Clearing the board adds 250, and 25 for each card left in the stock.", ""),
]
_TOWER_POKER: Lesson = [
    ("Build a poker hand on your side of each tower. A turn begins with a draw: take the face-up king.", "take"),
    ("Now place one card. Drag the king of diamonds to tower 3, or select it and press 3.", "Kd>3 draw Qc>3"),
    ("A card taken face up is known to both players. One from the deck stays secret: draw from the deck.", "draw"),
    (
        "A placed card never moves again. Add the king of spades to tower 3.",
        "Ks>3 draw 8c>3 draw Kh>3 draw 6c>3 draw 4s>3 draw 3c>3 draw",
    ),
    (
        "Some turns later, their flush is near. A joker becomes the best card it can: put yours on tower 3.",
        "X>3 draw Jc>3",
    ),
    ("With both sides full, the tower is decided: four kings beat a flush. Three towers win the game.", ""),
]
#: By game: its settings, where the chosen cards begin in the deck, those cards, and the lesson.
_LESSONS: dict[str, tuple[Json, int, str, Lesson]] = {
    "tripeaks": ({}, 9, "Ah 4d 9s 3d Ts 5c 6h 7s 8h Qs Kd 5h 2c 7d 9c 4h 6s 8d 5s Jh 8c", _TRIPEAKS),
    "tower-poker": ({"mode": "wild"}, 0, "Ks Kh 9c 9d 4s Qc 8c 6c 3c Jc Kd 5h 2d Th 7s 5d Ad 2s", _TOWER_POKER),
}


def tutorial(game: str) -> list[Json]:
    """Each step's text and scene. The scene's one legal move leads to the next step."""
    spec = game_spec(game)
    settings, place, cards, lesson = _LESSONS[game]
    chosen = parse_cards(cards)
    rest = [card for card in range(DECK_SIZE) if card not in chosen]
    played, steps = spec.new(deck=rest[:place] + chosen + rest[place:], **settings), []
    for text, moves in lesson:
        steps.append({"text": text, "scene": scene(played.view(0)) | {"legal": moves.split()[:1]}})
        for move in moves.split():
            played.play(move)
    return steps
