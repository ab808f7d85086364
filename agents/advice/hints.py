"""Hints: every legal move with its value and a reason, from what the mover can see."""

import functools
import hashlib
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from peaktower.agents.advice import Advice, Fact, Overruled, TooClose, foresight, reason_of
from peaktower.agents.games import Explainer, bots_of
from peaktower.agents.loading import load
from peaktower.agents.networks.value import RatedMove, ValueBot
from peaktower.agents.registry import NAMES
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot, new_games
from peaktower.envs.game import View
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.keys import fold_many


def hint(view: View[Any], adviser: Any = "best") -> list[Advice]:
    """Rate every legal move. The same view always gets the same hint.

    Args:
        view: The view of the seat that is to move.
        adviser: Anything that `load` takes. `best` and `value` bots rate the moves themselves. For any other bot,
            the shipped `value` network supplies the numbers. To a bot with memory, each hint is a new game.

    Returns:
        The adviser's own move first, and then the others by falling value. To list symmetric moves once, leave out
        those that have a `same_as`.

    Raises:
        ValueError: It is not a view, the viewer has no move, the game is a smaller variant, or the adviser cannot be
            loaded or moves illegally.
    """
    _check(view)
    bot = _built_in(view.name, adviser) if isinstance(adviser, str) and adviser in NAMES else load(view.name, adviser)
    with new_games(bot, 1) as [game_id]:
        return advise(view, bot, int(game_id))


def advise(view: View[Any], bot: Bot, game_id: int) -> list[Advice]:
    """As `hint`, from an adviser that has begun the game of this id."""
    if isinstance(view, TowerPokerView) and not view.variant.is_full_size:
        raise ValueError(f"a hint needs the full board and deck, which {view.variant} does not have")
    # The adviser is shown no clock, and its key depends only on the view, so that the same view gets the same hint.
    views = Views.of([type(view)(view.states, game_id)])
    key = int.from_bytes(hashlib.blake2b(view.observation.tobytes(), digest_size=7).digest())
    rater = bot if isinstance(bot, ValueBot) else _built_in(view.name, "value")
    assert isinstance(rater, ValueBot)
    rated = _rated_moves(views[0], rater, key)
    if rater is not bot:
        choice = bot.act_batch(views, fold_many(key, 0))[0]
        if choice not in view.legal_actions():
            raise ValueError(f"the adviser chose the illegal action {choice}")
        rated.sort(key=lambda move: move[0] != choice)
    return _explained(view, rater, rated)


def against(view: View[Any], advised: Advice, rival: Advice) -> Advice:
    """The first move of a view's hint, with a reason that sets it apart from this rival and not from the next best."""
    return _with_reason(view, bots_of(view.name).reasons(view), advised, rival, advised=True)


def basic_hint(view: View[Any]) -> int:
    """The simple hint of TriPeaks: the action of a card that can be played, or else the draw.

    Raises:
        ValueError: It is not a view of TriPeaks, or the game is over.
    """
    if not isinstance(view, TriPeaksView):
        raise ValueError("the basic hint takes a view of TriPeaks")
    _check(view)
    return view.legal_actions()[0]


def _check(view: View[Any]) -> None:
    if not isinstance(view, View):
        raise ValueError(f"a hint takes a view, such as game.view(), not a {type(view).__name__}")
    Views.of([view])


@functools.cache
def _built_in(game: str, name: str) -> Bot:
    return load(game, name)


def _rated_moves(view: View[Any], rater: ValueBot, key: int) -> list[RatedMove]:
    if isinstance(view, TriPeaksView) and foresight.knows_hidden_cards(view):
        return foresight.rate(view, rater, key)
    return rater.rate(view, key)


def _explained(view: View[Any], rater: ValueBot, rated: list[RatedMove]) -> list[Advice]:
    """The first move and its twins are compared with the next best, and every other move with the first."""
    reasons, moves = bots_of(view.name).reasons(view), []
    first_of_kind: dict[Hashable, str] = {}
    for action, (value, *towers) in rated:
        chances = reasons.tower_chances(
            action, rater.correction.chances(view.state, towers) if rater.correction else towers
        )
        name, kind = view.action_name(action), reasons.likeness(action)
        moves.append(Advice(action, name, value, tower_chances=chances, same_as=first_of_kind.get(kind)))
        first_of_kind.setdefault(kind, name)
    first, next_best = moves[0], next((move for move in moves[1:] if move.same_as is None), None)
    return [
        _with_reason(view, reasons, move, next_best, advised=True)
        if first.name in (move.name, move.same_as)
        else _with_reason(view, reasons, move, first, advised=False)
        for move in moves
    ]


def _with_reason(view: View[Any], reasons: Explainer, move: Advice, rival: Advice | None, *, advised: bool) -> Advice:
    facts: tuple[Fact, ...] = tuple(reasons.facts(move.action))
    if rival and abs(move.value - rival.value) < bots_of(view.name).smallest_cost:
        facts += (TooClose(rival.name),)
    elif rival:
        overruled = Overruled(rival.name, advised) if (move.value > rival.value) != advised else None
        facts += tuple(filter(None, (reasons.contrast(move, rival, advised), overruled)))
    return replace(move, reason=reason_of(facts), facts=facts)
