"""Hints: every legal move with its value and a reason, from what the mover can see."""

import functools
import hashlib
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from peaktower.agents.advice import (
    Advice,
    Decided,
    Fact,
    LastCard,
    Overruled,
    TooClose,
    foresight,
    reason_of,
)
from peaktower.agents.calls import Ledger, current_ledger
from peaktower.agents.endings import Belief, Ending
from peaktower.agents.games import Explainer, bots_of
from peaktower.agents.loading import label, load, pinned
from peaktower.agents.networks.value import Ratings, ValueBot
from peaktower.agents.registry import NAMES
from peaktower.envs.arrays import Views, to_numpy
from peaktower.envs.bots import Bot, new_games
from peaktower.envs.game import View
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.keys import fold_many


def hint(view: View[Any], adviser: Any = "best") -> list[Advice]:
    """Rate every legal move. The same view always gets the same hint.

    Args:
        view: The view of the seat that is to move.
        adviser: Anything that `load` takes. `best`, `value`, `tree-search`, a torch module or its run, and any bot
            with `outcome_values(views, keys)` rate the moves themselves. For any other, the shipped `value` network
            supplies the numbers. To a bot with memory, each hint is a new game.

    Returns:
        The moves by falling value, so that the first is the advice. A bot without values of its own has its move put
        first. To list symmetric moves once, leave out those that have a `same_as`.

    Raises:
        ValueError: It is not a view, the viewer has no move, the game is a smaller variant, or the adviser cannot be
            loaded or moves illegally.
    """
    _check(view)
    require_full_board(view)
    bot = load_adviser(view.name, adviser)
    with new_games(bot, 1) as [game_id]:
        return explain(view, bot, rate(view, bot, int(game_id)), label(adviser))


def load_adviser(game: str, adviser: Any) -> Bot:
    """A built-in one is loaded only once."""
    return _built_in(game, adviser) if isinstance(adviser, str) and adviser in NAMES else load(game, adviser)


def rate(view: View[Any], bot: Bot, game_id: int) -> Ratings:
    """The moves in the order of a hint, from an adviser that has begun the game of this id."""
    # The adviser is shown no clock, and its key depends only on the view, so that the same view gets the same hint.
    views = Views.of([type(view)(view.states, game_id)])
    key = int.from_bytes(hashlib.blake2b(view.observation.tobytes(), digest_size=7).digest())
    if outcome_values := getattr(bot.player, "outcome_values", None):
        [own] = to_numpy(outcome_values(views, fold_many(key, 0))).tolist()
        # Only the chances of the towers come from the shipped network, which a smaller variant has to do without.
        is_resized = isinstance(view, TowerPokerView) and not view.variant.is_full_size
        plain = [(action, [0.0]) for action in view.legal_actions()]
        rated = plain if is_resized else _ratings(views[0], _rater(view, bot), key).moves
        moves = [(action, [own[action], *towers]) for action, (_, *towers) in rated]
        return Ratings(sorted(moves, key=lambda move: -move[1][0]))
    ratings = _ratings(views[0], _rater(view, bot), key)
    if not isinstance(bot, ValueBot):
        with (current_ledger() or Ledger(demands_moves=True)).opened():  # a model's random move is no advice
            choice = bot.act_batch(views, fold_many(key, 0))[0]
        if choice not in view.legal_actions():
            raise ValueError(f"the adviser chose the illegal action {choice}")
        ratings.moves.sort(key=lambda move: move[0] != choice)
    return ratings


def explain(view: View[Any], bot: Bot, ratings: Ratings, name: str) -> list[Advice]:
    """Advice on those moves, which the adviser of this name has rated."""
    valued_by = pinned(name if hasattr(bot.player, "outcome_values") or isinstance(bot, ValueBot) else "value")
    return [replace(move, valued_by=valued_by) for move in _explained(view, _rater(view, bot), ratings)]


def require_full_board(view: View[Any]) -> None:
    if isinstance(view, TowerPokerView) and not view.variant.is_full_size:
        raise ValueError(f"a hint needs the full board and deck, which {view.variant} does not have")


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


def _rater(view: View[Any], bot: Bot) -> ValueBot:
    rater = bot if isinstance(bot, ValueBot) else _built_in(view.name, "value")
    assert isinstance(rater, ValueBot)
    return rater


def _ratings(view: View[Any], rater: ValueBot, key: int) -> Ratings:
    if isinstance(view, TriPeaksView) and foresight.knows_hidden_cards(view):
        return foresight.rate(view, rater, key)
    return rater.rate(view, key)


def _explained(view: View[Any], rater: ValueBot, ratings: Ratings) -> list[Advice]:
    """The first move and its twins are compared with the next best, and every other move with the first."""
    reasons, moves, ending = bots_of(view.name).reasons(view), [], ratings.ending or Ending({}, None)
    if (result := reasons.certain_result()) is not None:
        ending = Ending(dict.fromkeys(view.legal_actions(), result), Belief.NONE)
    first_of_kind: dict[Hashable, str] = {}
    for action, (estimate, *towers) in ratings.moves:
        chances = reasons.tower_chances(
            action, rater.correction.chances(view.state, towers) if rater.correction else towers
        )
        name, kind, exact = view.action_name(action), reasons.likeness(action), ending.belief is not None
        value = ending.values[action] if exact else estimate
        moves.append(Advice(action, name, value, "", chances, first_of_kind.get(kind), (), exact, ending.belief))
        first_of_kind.setdefault(kind, name)
    first, next_best = moves[0], next((move for move in moves[1:] if move.same_as is None), None)
    decided, explained = _decided(view, moves), []
    for move in moves:
        facts, is_advised = reasons.facts(move.action), first.name in (move.name, move.same_as)
        if move.exact and len(set((results := ending.by_last_card.get(move.action, {})).values())) > 1:
            facts.append(LastCard.of(results))
        if decided and move is first:
            facts.append(decided)
        if not decided and (rival := next_best if is_advised else first):
            facts += _compared(view, reasons, move, rival, is_advised)
        explained.append(_with_facts(move, *facts))
    return explained


def _decided(view: View[Any], moves: list[Advice]) -> Decided | None:
    value, belief = moves[0].value, moves[0].belief
    if not isinstance(view, TowerPokerView) or not belief or any(move.value != value for move in moves):
        return None
    # Where chance has a say, a half may be a win or a loss.
    return Decided(value) if value in (0, 1) or belief == Belief.NONE else None


def _compared(view: View[Any], reasons: Explainer, move: Advice, rival: Advice, advised: bool) -> list[Fact]:
    gap = (move.value - rival.value) * (1 if advised else -1)
    if not move.exact and abs(gap) < bots_of(view.name).smallest_cost:
        return [TooClose(rival.name)]
    if gap < 0:
        return [Overruled(rival.name, advised)]
    return [contrast] if gap and (contrast := reasons.contrast(move, rival, advised)) else []


def _with_facts(move: Advice, *facts: Fact) -> Advice:
    return replace(move, reason=reason_of(facts), facts=facts)
