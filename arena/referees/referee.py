"""The one place that calls a bot for a match, a series or the table, and that says what became of a failed move."""

import copy
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from peaktower.agents.adapters.players import UsersBot
from peaktower.agents.calls import NO_MOVE, Ledger, UnavailableError, Usage
from peaktower.arena.workers.processes import WorkerFailure
from peaktower.arena.workers.stopwatch import thinking_time, waiting
from peaktower.envs.arrays import Views, to_numpy
from peaktower.envs.bots import Bot
from peaktower.envs.game import View
from peaktower.envs.game_ids import ROWS, new_lanes
from peaktower.envs.state import Integers
from peaktower.evaluators.keys import Keys

Cause = Literal["illegal move", "error", "hang", "crash", "time"]
#: What a bot can raise and be blamed for. Ctrl-C is the user's, and an `UnavailableError` its server's.
BOT_ERRORS = (Exception, SystemExit)
#: How long a bot may take to load before it is taken to hang.
LOADING_SECONDS = 600


class ForfeitWarning(UserWarning):
    """A bot lost games without finishing them, so its figures do not show how it plays."""


@dataclass(frozen=True)
class Fault:
    """Why a bot lost a game without finishing it."""

    cause: Cause
    reason: str
    traceback: str = ""

    @classmethod
    def of_error(cls, error: BaseException) -> Self:
        """The traceback starts at the bot's own first frame."""
        ours, frames = ("peaktower.arena.", UsersBot.__module__, Bot.__module__), error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(ours):
            frames = frames.tb_next
        lines = traceback.format_exception(type(error), error, frames)
        return cls("error", f"{type(error).__name__}: {error!s:.200}", "".join(lines))

    @classmethod
    def of_process(cls, failure: WorkerFailure, time_limit: float | None) -> Self:
        if failure.hung:
            return cls("hang", f"no move within the time limit of {time_limit:g} s")
        return cls("crash", str(failure))

    @classmethod
    def of_action(cls, view: View[Any], action: int) -> Self:
        """The game itself says why the action is illegal."""
        if action == NO_MOVE:
            return cls("illegal move", f"move {len(view.history) + 1}: its model named no legal move")
        try:
            view.sample(0).check(action)
        except ValueError as error:
            return cls("illegal move", f"move {len(view.history) + 1}: {error}")
        raise AssertionError("a legal move was refused")


class Referee:
    """Calls one bot, and keeps the account of its thinking."""

    ledger: Ledger | None = None

    def __init__(self, bot: Bot) -> None:
        self.bot, self.seconds, self.moves = bot, 0.0, 0
        self._has_moved = False
        # The caller's number for the game that `move` plays, and the id that the bot knows it by.
        self._current: tuple[int, int] | None = None

    @property
    def usage(self) -> Usage:
        return self.ledger.usage if self.ledger else Usage()

    @property
    def waited(self) -> float:
        """The seconds that its server took, which `seconds` leaves out."""
        return self.ledger.waited if self.ledger else 0

    def keep_ledger(self, folder: Path | None = None, title: Callable[[int], str] = str, **options: Any) -> None:
        """Begin a new account of any calls that the bot makes. `title` names a game's transcript from its row."""
        self.ledger = Ledger(folder, lambda game_id: title(game_id % ROWS), pause=waiting, **options)

    def ask(self, views: Views, keys: Keys) -> Integers:
        """An action for each game, legal or not. A bot's exception passes through, as no one game can be blamed."""
        began = thinking_time()
        try:
            with self.ledger.opened() if self.ledger else nullcontext():
                actions = to_numpy(self.bot.act_batch(views, keys))
        finally:
            # The first call pays for imports, and for compilers other than numba.
            if self._has_moved:
                self.seconds += thinking_time() - began
                self.moves += len(keys)
            self._has_moved = True
        if actions.shape != keys.shape or actions.dtype.kind not in "iu":
            raise ValueError(f"a bot must return one action's number for each view, not {actions.tolist()!r:.60}")
        return np.array(actions, np.int64)

    def move(self, view: View[Any], key: int) -> int | Fault:
        """The bot's legal action in the one game that it plays, or else its fault. It is told when a game is new."""
        try:
            if not self._current or view.game_id != self._current[0]:
                if self._current:
                    self.bot.end_games(np.array(self._current[1:]))
                self._current = view.game_id, new_lanes() + view.game_id % ROWS
                self.bot.begin(np.array(self._current[1:]))
            views = replace(Views.of([copy.deepcopy(view)]), game_ids=np.array(self._current[1:]))
            [action] = self.ask(views, np.array([key])).tolist()
        except UnavailableError:
            raise
        except BOT_ERRORS as error:
            return Fault.of_error(error)
        return action if action in view.legal_actions() else Fault.of_action(view, action)
