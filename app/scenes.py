"""What the drawing code in `static/board` is sent. A scene is made from a view, so it cannot hold a hidden card."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from peaktower.agents.advice import Advice
from peaktower.agents.advice.prospects import hand_so_far
from peaktower.agents.registry import NAMES
from peaktower.agents.review import assess
from peaktower.envs.game import View
from peaktower.envs.records import Record
from peaktower.envs.tower_poker import rules as poker
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tripeaks import rules as peaks
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.cards import CARD_NAMES, JOKERS, RANKS, mask_of

Json = dict[str, Any]

# Enough of the waste pile for a card to slide on to it and off it.
_WASTE_SHOWN = 3


def scene(view: View[Any], *, playable: bool = True, towers: list[Json] | None = None) -> Json:
    """Cards and moves go by name. A scene that is not `playable` offers no move.

    `towers` are this position's `public_towers`, for a caller that has them already.
    """
    legal = [view.action_name(action) for action in view.legal_actions()] if playable else []
    common = {"game": view.name, "over": view.over, "moves": len(view.history), "legal": legal}
    if isinstance(view, TriPeaksView):
        return common | _tripeaks(view)
    assert isinstance(view, TowerPokerView)
    return common | _tower_poker(view) | {"towers": towers or public_towers(view)}


def public_towers(view: TowerPokerView) -> list[Json]:
    """Most of the work of a scene. They are the same for every viewer, and change only with a placement."""
    return [
        {"sides": [_side(view, seat, tower) for seat in range(poker.SEATS)], "points": view.tower_points(tower)}
        for tower in range(view.variant.towers)
    ]


def advice_json(advice: Advice) -> Json:
    shown = ("value", "reason", "tower_chances", "same_as")
    exactness = advice.belief.words() if advice.belief else None
    # Any other name may be a path on the server.
    valued_by = advice.valued_by if advice.valued_by in NAMES else "the adviser"
    words = {"move": advice.name, "exactness": exactness, "valued_by": valued_by}
    return words | {field: getattr(advice, field) for field in shown}


def review_json(record: Record, seat: int, adviser: Any) -> Json:
    """All of a seat's costly moves, the worst first, each with the position as that seat saw it."""
    assessment, positions = assess(record, seat=seat, adviser=adviser), record.positions()
    mistakes = [
        {
            "number": mistake.number,
            "scene": scene(positions[mistake.move - 1].view(seat), playable=False),
            "played": advice_json(mistake.played),
            "best": advice_json(mistake.best),
        }
        for mistake in assessment.mistakes
    ]
    return {"summary": assessment.summary(), "mistakes": mistakes}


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
        "players": [_player(view, seat) for seat in range(poker.SEATS)],
        "last": _last_turn(view),
    }


def _player(view: TowerPokerView, seat: int) -> Json:
    # The known cards are sorted and the others only counted, so a hand's order gives nothing away.
    known = sorted(view.hands[seat], key=lambda card: (card % RANKS, card), reverse=True)
    return {
        "hand": _names(known),
        "unknown": view.hand_counts[seat] - len(known),
        "taken": _names(view.known[seat]),
        "joker": _joker(view, seat) if view.jokers_in_reserve[seat] else None,
        "points": view.points[seat],
    }


def _side(view: TowerPokerView, seat: int, tower: int) -> Json:
    cards = view.side(seat, tower)
    if hand := view.side_hand(seat, tower):
        return {"cards": _names(cards), "full": True, "hand": hand.category.label, "became": _name(hand.joker_became)}
    category = hand_so_far(mask_of(cards))
    return {"cards": _names(cards), "full": False, "hand": category.label if category else None, "became": None}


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
