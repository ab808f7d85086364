"""What the drawing code in `static/board` is sent. A scene is made from a view, so it cannot hold a hidden card."""

import functools
from collections.abc import Iterable
from itertools import count
from typing import Any

from peaktower.agents.advice import Advice
from peaktower.agents.advice.prospects import hand_so_far
from peaktower.agents.review import assess
from peaktower.arena.players import without_folders
from peaktower.envs.game import View
from peaktower.envs.records import Record
from peaktower.envs.tower_poker import rules as poker
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tripeaks import rules as peaks
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.cards import CARD_NAMES, JOKERS, RANKS, cards_in, mask_of
from peaktower.evaluators.cards.sides import evaluate_side

Json = dict[str, Any]

# Enough of the waste pile for a card to slide on to it and off it.
_WASTE_SHOWN = 3


def scene(view: View[Any], *, playable: bool = True, towers: list[Json] | None = None) -> Json:
    """Cards and moves go by name. A scene that is not `playable` offers no move.

    `towers` are this position's `public_towers`, for a caller that has them already.
    """
    legal = legal_moves(view) if playable else []
    common = {"game": view.name, "over": view.over, "moves": view.field("moves"), "legal": legal}
    if isinstance(view, TriPeaksView):
        return common | _tripeaks(view)
    assert isinstance(view, TowerPokerView)
    return common | _tower_poker(view) | {"towers": towers or public_towers(view)}


def legal_moves(view: View[Any]) -> list[str]:
    names = view.action_names
    return [names[action] for action in view.legal_actions()]


def public_towers(view: TowerPokerView) -> list[Json]:
    """Most of the work of a scene. They are the same for every viewer, and change only with a placement."""
    size, deck = view.field("side_size"), view.field("cards")
    return [
        {"sides": [_side(cards, size, deck) for cards in sides], "points": view.tower_points(tower)}
        for tower, sides in enumerate(zip(*view.sides, strict=True))
    ]


def advice_json(advice: Advice) -> Json:
    shown = ("value", "reason", "tower_chances", "same_as")
    exactness = advice.belief.words() if advice.belief else None
    valued_by = without_folders(advice.valued_by)
    words = {"move": advice.name, "exactness": exactness, "valued_by": valued_by}
    return words | {field: getattr(advice, field) for field in shown}


def review_json(record: Record, seat: int, adviser: Any) -> Json:
    """The game's value and luck for a seat, and all its costly moves, the worst first, as that seat saw them."""
    assessment, positions = assess(record, seat=seat, adviser=adviser), record.positions()
    mistakes = [
        {
            "number": mistake.number,
            "place": mistake.move - 1,
            "scene": scene(positions[mistake.move - 1].view(seat), playable=False),
            "played": advice_json(mistake.played),
            "best": advice_json(mistake.best),
        }
        for mistake in assessment.mistakes
    ]
    ending, account = positions[-1].view(seat), assessment.accounts.get(seat)
    return {
        "summary": assessment.summary(),
        "account": account and account.summary(),
        "curve": list(account.values.items()) if account else [],
        "mistakes": mistakes,
        "scene": scene(ending, playable=False),
    }


def replay_scenes(record: Record, viewer: int | None = None) -> list[Json]:
    """Every position of a record, as one seat or, by default, a spectator saw it.

    If the game was not played to its end, the last scene says how it `stopped`.
    """
    views = (game.view("spectator" if viewer is None else viewer) for game in record.positions())
    scenes = [scene(view, playable=False) for view in views]
    if record.result.ending != "played":
        scenes[-1]["stopped"] = {"ending": record.result.ending, "loser": record.result.loser}
    return scenes


def _tripeaks(view: TriPeaksView) -> Json:
    stock = count(peaks.STOCK_START)
    waste = [peaks.SLOTS, *(next(stock) if action == peaks.DRAW else action for action in view.history)]
    return {
        "score": view.score,
        "streak": view.streak,
        "stock": view.stock_left,
        "board": [{"slot": slot, "card": _name(card)} for slot, card in view.board.items()],
        "waste": [{"place": place, "card": _name(view.state["deck"][place])} for place in waste[-_WASTE_SHOWN:]],
    }


def _tower_poker(view: TowerPokerView) -> Json:
    return {
        "seat": view.seat,
        "to_move": view.to_move,
        "placing": view.placing,
        "winner": view.winner,
        "hidden_left": view.hidden_left,
        "face_up": _name(view.face_up),
        "players": _players(view),
        "last": _last_turn(view),
    }


def _players(view: TowerPokerView) -> list[Json]:
    by_seat = zip(view.hands, view.hand_counts, view.known, view.jokers_in_reserve, view.points, strict=True)
    return [
        {
            # The known cards are sorted and the others only counted, so a hand's order gives nothing away.
            "hand": _names(sorted(hand, key=lambda card: (card % RANKS, card), reverse=True)),
            "unknown": held - len(hand),
            "taken": _names(taken),
            "joker": _joker(view, seat) if has_joker else None,
            "points": points,
        }
        for seat, (hand, held, taken, has_joker, points) in enumerate(by_seat)
    ]


def _side(cards: list[int], size: int, deck: int) -> Json:
    label, became = _hand_made(mask_of(cards), size, deck)
    return {"cards": _names(cards), "full": len(cards) == size, "hand": label, "became": became}


@functools.lru_cache(maxsize=10_000)  # a placement changes one side of ten
def _hand_made(side: int, size: int, deck: int) -> tuple[str | None, str | None]:
    """The name of a side's hand so far, and that of the card which its joker became."""
    if side.bit_count() == size:
        hand = evaluate_side(cards_in(side), deck)
        return hand.category.label, _name(hand.joker_became)
    category = hand_so_far(side)
    return category.label if category else None, None


def _last_turn(view: TowerPokerView) -> Json | None:
    history = view.history
    placements = [move for move, action in enumerate(history) if action >= poker.FIRST_PLACEMENT]
    if not placements:
        return None
    move, seat = placements[-1], (len(placements) - 1) % poker.SEATS
    card, tower = poker.card_and_tower(history[move])
    return {
        "seat": seat,
        "card": _joker(view, seat) if card == poker.JOKER else _name(card),
        "tower": tower + 1,
        "taken": _name(view.face_up_history[move - 1]) if history[move - 1] == poker.TAKE else None,
    }


def _joker(view: TowerPokerView, seat: int) -> str | None:
    return _name(JOKERS.get(view.jokers[seat] or ""))


def _name(card: int | None) -> str | None:
    return None if card is None else CARD_NAMES[card]


def _names(cards: Iterable[int]) -> list[str]:
    return [CARD_NAMES[card] for card in cards]
