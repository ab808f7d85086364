"""Hints: every legal move with its value and a reason, from what the mover can see."""

import functools
import hashlib
from dataclasses import dataclass
from typing import Any

from peaktower.agents.games import bots_of
from peaktower.agents.loading import NAMES, load
from peaktower.agents.value import ValueBot
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot
from peaktower.envs.engine import copy_states
from peaktower.envs.game import View
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.rules import FIRST_PLACEMENT, card_and_tower, place
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.keys import fold_many


@dataclass(frozen=True)
class Advice:
    """One legal move, with its value and a reason in words."""

    action: int
    #: The action as people write it, such as `As>3`.
    name: str
    #: The expected final score in TriPeaks; the expected result, from 0 to 1, in tower poker.
    value: float
    reason: str
    #: Tower poker only: the chance of winning each tower if the board is played out. A tie counts half.
    tower_chances: tuple[float, ...] | None = None


def hint(view: View[Any], adviser: Any = "best") -> list[Advice]:
    """Rate every legal move. The same view always gets the same hint.

    Args:
        view: The view of the seat that is to move.
        adviser: Anything that `load` takes. `best` and `value` bots rate the moves themselves. For any other bot,
            the shipped `value` network supplies the numbers.

    Returns:
        The adviser's own move first, and then the others by falling value.

    Raises:
        ValueError: It is not a view, the viewer has no move, or the adviser cannot be loaded or moves illegally.
    """
    _check(view)
    bot = _built_in(view.name, adviser) if isinstance(adviser, str) and adviser in NAMES else load(view.name, adviser)
    # The adviser is shown no clock, and its key depends only on the view, so that the same view gets the same hint.
    views = Views.of([type(view)(view.states, view.game_id)])
    key = int.from_bytes(hashlib.blake2b(view.observation.tobytes(), digest_size=7).digest())
    rater = bot if isinstance(bot, ValueBot) else _built_in(view.name, "value")
    assert isinstance(rater, ValueBot)
    advice = [_advice(view, rater, action, estimate) for action, estimate in rater.rate(views[0], key)]
    if rater is not bot:
        choice = bot.act_batch(views, fold_many(key, 0))[0]
        if choice not in view.legal_actions():
            raise ValueError(f"the adviser chose the illegal action {choice}")
        advice.sort(key=lambda each: each.action != choice)
    return advice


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


def _advice(view: View[Any], rater: ValueBot, action: int, estimate: list[float]) -> Advice:
    name, (value, *towers) = view.action_name(action), estimate
    reason = bots_of(view.name).reason(view, action)
    if not towers:
        return Advice(action, name, value, reason)
    towers = rater.correction.chances(view.state, towers) if rater.correction else towers
    after = TowerPokerView(copy_states(view.states))
    if action >= FIRST_PLACEMENT:
        place(after.state, *card_and_tower(action))
    decided = [after.tower_points(tower) for tower in range(len(towers))]
    chances = (points[view.to_move] if any(points) else chance for points, chance in zip(decided, towers, strict=True))
    return Advice(action, name, value, reason, tuple(chances))
