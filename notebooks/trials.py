"""The notebooks' two kinds of trial: watch a bot play, or forbid it some moves and see what that costs."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents import load
from peaktower.arena import Frames, read_frames
from peaktower.envs import Bot, Games, View, Views
from peaktower.evaluators.cards import card_names, cards_in


class Restricted(Bot):
    """A bot that makes its favourite among the moves that a rule allows. Where the rule allows none, it is free.

    `allows(view, move)` is given a move's name, such as "draw" or "Qc>3".
    """

    def __init__(self, game: str, name: str, allows: Callable[[View[Any], str], bool]) -> None:
        self.game, self.bot, self.allows = game, load(game, name), allows

    def act_batch(self, views: Views, keys: NDArray[np.int64]) -> NDArray[np.int64]:
        actions = self.bot.act_batch(views, keys)
        for row, view in enumerate(views):
            if not self.allows(view, view.action_name(actions[row])):
                allowed = [action for action in view.legal_actions() if self.allows(view, view.action_name(action))]
                actions[row] = max(allowed, key=self.bot.action_values(views[[row]])[0].item, default=actions[row])
        return actions


def self_play(name: str, games: int, mode: str = "classic", seed: int = 0) -> Frames:
    """Games of tower poker between a bot and itself, played on to a full board."""
    played = Games.deal("tower-poker", games, seed=seed, mode=mode, full_board=True)
    played.play_out(name)
    return read_frames(played)


def sides(view: View[Any], seat: int) -> list[str]:
    """The cards on each of a seat's sides, as text like that of the frames."""
    return [_text(cards) for cards in view.state["side"][seat].tolist()]


@functools.cache
def _text(cards: int) -> str:
    return card_names(cards_in(cards))
