"""What every table has: a host's token, an audience, commands, advice, and a thread on which its bots think."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from peaktower.agents.hints import basic_hint, hint
from peaktower.app.scenes import Json, advice_json, review_json
from peaktower.app.table.audience import Audience, new_token
from peaktower.app.table.house import House
from peaktower.app.table.pacing import PacedTime
from peaktower.arena.referees.referee import Referee
from peaktower.envs.game import View
from peaktower.envs.records import Record
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.keys import seed_key

#: By name, what the host may do now. Each takes the request's argument.
Commands = dict[str, Callable[[str], object]]
BotTurn = tuple[Referee, View[Any]]

log = logging.getLogger(__name__)


class Table(ABC):
    """The lock guards the game and the audience. No bot or adviser thinks while it is held."""

    kind: ClassVar[str]
    #: An unfinished table may make way for a new one after so long without its host.
    idle_seconds: ClassVar[float] = 60 * 60
    open_to_spectators: ClassVar[bool] = True

    def __init__(self, house: House, pause: float = 0) -> None:
        self.house, self.id, self.token = house, new_token(), new_token()
        self.lock, self.audience = threading.RLock(), Audience()
        self.last_visit = time.monotonic()
        self._time, self._pause = PacedTime(), pause
        self._advising = threading.Lock()
        self._bots_awake = False

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @abstractmethod
    def _describe(self, host: bool) -> Json:
        """The `scene`, the seats' `names`, the `clocks`, and whatever else the page shows."""

    @abstractmethod
    def _commands(self) -> Commands: ...

    @abstractmethod
    def _finished_game(self) -> tuple[Record, int] | None:
        """The game that the host has just finished, and the host's seat in it."""

    @abstractmethod
    def _own_view(self) -> View[Any] | None:
        """The host's view, if it is the host's turn."""

    def _bot_turn(self) -> BotTurn | None:
        return None

    def _bot_moved(self, action: int | None) -> None:
        """Take the legal action that `_bot_turn` led to, or `None` from a bot that failed."""
        raise NotImplementedError

    def snapshot(self, *, host: bool) -> Json:
        with self.lock:
            state = {"id": self.id, "kind": self.kind, "host": host, "can": [], **self._describe(host)}
            state["bot_to_move"] = self._wake_bots()
            if host:
                self.last_visit = time.monotonic()
                advice = {"hint": self._own_view(), "review": self._finished_game()}
                state["can"] = [*self._all_commands(), *(name for name, ground in advice.items() if ground)]
                state["audience"] = self.audience.json()
            return state

    def command(self, name: str, argument: str) -> Json:
        with self.lock:
            commands = self._all_commands()
            if name not in commands:
                raise ValueError(f"{name!r} cannot be done at this table now")
            commands[name](argument)
            return self.snapshot(host=True)

    def hint(self, *, basic: bool) -> list[Json]:
        """Rated moves, or the basic hint where the game has one."""
        with self._adviser():
            with self.lock:
                if (view := self._own_view()) is None:
                    raise ValueError("hints are for your own turn")
                self._count_hint()
            if basic and isinstance(view, TriPeaksView):
                return [{"move": view.action_name(basic_hint(view))}]
            return [advice_json(advice) for advice in hint(view, self.house.adviser)]

    def review(self) -> Json:
        with self._adviser():
            with self.lock:
                if (finished := self._finished_game()) is None:
                    raise ValueError("a review is of a game that you have just finished")
            return review_json(*finished, self.house.adviser)

    def _count_hint(self) -> None:  # noqa: B027
        """Called for each hint that is given."""

    def _all_commands(self) -> Commands:
        audience = self.audience
        sharing: Commands = {
            "rotate-link": lambda _: audience.rotate(),
            "close-link": lambda _: audience.close(),
            "remove-spectator": audience.remove,
        }
        return self._commands() | (sharing if self.open_to_spectators else {})

    @contextmanager
    def _adviser(self) -> Iterator[None]:
        # Waiting requests would each hold one of the server's threads, which all tables share.
        if not self._advising.acquire(blocking=False):
            raise ValueError("the adviser is still busy with your last question")
        try:
            yield
        finally:
            self._advising.release()

    def _wake_bots(self) -> bool:
        """Say whether it is a bot's turn, and see that it is being played."""
        if (turn := self._bot_turn()) and not self._bots_awake:
            self._bots_awake = True
            threading.Thread(target=self._play_bots, args=[turn], daemon=True).start()
        return turn is not None

    def _play_bots(self, turn: BotTurn | None) -> None:
        while turn:
            self._time.pause(self._pause)
            action = self._think(*turn)
            with self.lock:
                # The game may have ended meanwhile, and a flag can still fall between the look and the move.
                with suppress(ValueError):
                    if self._bot_turn() == turn:
                        self._bot_moved(action)
                turn = self._bot_turn()
                self._bots_awake = turn is not None

    def _think(self, referee: Referee, view: View[Any]) -> int | None:
        if isinstance(choice := referee.move(view, seed_key(None)), int):
            return choice
        # The fault may name the bot's cards, so it goes to the host's terminal and not to a page.
        log.error("a bot failed: %s", choice.traceback or choice.reason)
        return None
