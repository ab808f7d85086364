"""The notebooks' two kinds of trial: watch a bot play, or forbid it some moves and see what that costs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents import load
from peaktower.agents.networks.value import ValueBot
from peaktower.agents.tower_poker import heuristic
from peaktower.envs import Bot, TowerPokerBatch, View, Views
from peaktower.envs.tower_poker.rules import FIRST_PLACEMENT, MOST_LEGAL, TOWERS

#: The fields of N observations, by name.
Seen = NDArray[np.void]
Mask = NDArray[np.bool_]


class Restricted(Bot):
    """`value`, or tower poker's `heuristic`, making its favourite among the moves that a rule allows.

    `rule(seen, allowed)` clears entries of the (N, actions) mask `allowed`. Where it leaves none, the bot is free.
    """

    def __init__(self, game: str, name: str, rule: Callable[[Seen, Mask], None]) -> None:
        self.game, self.bot, self.rule = game, load(game, name), rule

    def act_batch(self, views: Views, keys: NDArray[np.int64]) -> NDArray[np.int64]:
        actions, allowed = self.bot.act_batch(views, keys), views.action_mask.astype(bool)
        self.rule(views[0].layout().decode(views.observation), allowed)
        for row in np.flatnonzero(allowed.any(axis=1) & ~allowed[np.arange(len(views)), actions]):
            actions[row] = next(action for action in self._best_first(views[row], keys[row]) if allowed[row, action])
        return actions

    def _best_first(self, view: View[Any], key: int) -> list[int]:
        if isinstance(self.bot, ValueBot):
            return [action for action, _ in self.bot.rate(view, key).moves]
        actions, q_values = np.empty(MOST_LEGAL, np.int64), np.empty(MOST_LEGAL)
        count = heuristic.rate_actions(view.state, heuristic.WEIGHTS, actions, q_values)
        return actions[np.argsort(-q_values[:count])].tolist()


def placements(allowed: Mask) -> Mask:
    """The placements in a tower poker mask, as a writable (N, card, tower) view. Card 52 is the joker."""
    return allowed[:, FIRST_PLACEMENT:].reshape(len(allowed), -1, TOWERS)


def self_play(name: str, games: int, mode: str = "classic", seed: int = 0) -> Iterator[Seen]:
    """Tower poker to a full board: what seat 0 sees after each of the 25 rounds, and so last the final board."""
    batch = TowerPokerBatch(games, seed=seed, mode=mode, full_board=True, autoreset="disabled", on_illegal="raise")
    bot, now = load("tower-poker", name), batch.reset()
    # The games keep in step: in all of them, the same turns have a draw.
    while not now.done.all():
        placing = now.action_mask[0, FIRST_PLACEMENT:].any()
        now = batch.step(batch.ask(bot))
        if placing and now.to_move[0] == 0:
            yield batch.layout.decode(now.observation)
