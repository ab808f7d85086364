"""Giving the games of a batch their ids, and telling bots with memory when they begin and end."""

from typing import Any

import numpy as np

from peaktower.envs.bots import Bot
from peaktower.envs.game_ids import ROWS, new_lanes
from peaktower.envs.state import Integers

_NONE = -1


class Memories:
    """The games that each bot has been shown. It costs nothing until a bot that is not stateless moves."""

    def __init__(self, rows: int, seats: int) -> None:
        self._rows, self._seats = rows, seats
        #: (N,) the id of each row's game for seat 0, once any is needed.
        self.ids: Integers | None = None
        self._begun: list[tuple[Bot, Integers]] = []

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In a new process, later games must not get the ids that a pickled bot remembers."""
        vars(self).update(state)
        if self.ids is not None:
            new_lanes(max((int(self.ids.max()) - new_lanes()) // ROWS + self._seats, 0))

    @property
    def tells_bots(self) -> bool:
        return bool(self._begun)

    def renew(self, rows: Integers) -> None:
        """These rows hold new games."""
        if self.ids is not None and len(rows):
            self.ids[rows] = rows + new_lanes(self._seats)
            for bot, begun in self._begun:
                _end(bot, begun, rows)

    def forget(self, bot: Bot) -> None:
        """The bot leaves all its games."""
        for known, begun in self._begun:
            if known is bot:
                _end(bot, begun, np.arange(self._rows))
        self._begun = [entry for entry in self._begun if entry[0] is not bot]

    def show(self, bot: Bot, rows: Integers, seats: Integers) -> Integers:
        """The ids of the games in which the bot is about to move. It is told of those that are new to it."""
        if bot.stateless:
            return rows
        if self.ids is None:
            self.ids = np.arange(self._rows) + new_lanes(self._seats)
        ids = self.ids[rows] + seats.astype(np.int64) * ROWS
        if bot.keeps_memory or getattr(type(bot.player), "end_games", Bot.end_games) is not Bot.end_games:
            if (begun := next((own for known, own in self._begun if known is bot), None)) is None:
                self._begun.append((bot, begun := np.full((self._rows, self._seats), _NONE)))
            if (is_new := begun[rows, seats] == _NONE).any():
                begun[rows, seats] = ids
                bot.begin(ids[is_new])
        return ids


def _end(bot: Bot, begun: Integers, rows: Integers) -> None:
    ended, begun[rows] = begun[rows], _NONE
    if (ended != _NONE).any():
        bot.end_games(ended[ended != _NONE])
