"""A bot that plays one game at a time in a worker process, as in a series or at the table. It is sent only views."""

import copy
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from peaktower.agents.calls import Usage
from peaktower.arena.referees.referee import LOADING_SECONDS, Fault, Referee
from peaktower.arena.series import MAX_GAMES
from peaktower.arena.workers.processes import Process, WorkerFailure, watch
from peaktower.envs.game import View

#: A process keeps the bots of so many seats, with their memory. A seat that has been quiet for longer gets a new one.
KEPT_SEATS = 256

# In a worker, by seat. The first has been quiet for longest.
_referees: OrderedDict[int, Referee] = OrderedDict()


class RemoteBot:
    """The caller's handle on the bot of one `seat`, which is a number that no other bot in play has."""

    def __init__(self, seat: int, make_referee: Callable[..., Referee], **ledger: Any) -> None:
        """The keywords are those of `Referee.keep_ledger`."""
        self._seat, self.make_referee, self._ledger = seat, make_referee, ledger
        #: Where the bot was last loaded, and so has its memory.
        self.process: Process | None = None
        #: The calls that its moves have taken since this was last set.
        self.usage = Usage()

    def load(self, process: Process) -> None:
        process.run(_load, self._seat, self.make_referee)
        self.process = process

    def move(self, process: Process, view: View[Any], key: int, time_limit: float) -> tuple[int | Fault, float]:
        """The choice, and the seconds of thinking. The limit holds without a clock.

        A failure to load is raised, and so is an `UnavailableError`.
        """
        # The extra second lets a bot that is only slow lose on time without being killed, and so keep its memory.
        limit = time_limit if view.time_left is None else view.time_left + 1
        # A referee keeps games' ids apart within its process, and this keeps them apart between processes.
        view = copy.copy(view)
        view.game_id += self._seat * (MAX_GAMES + 1)
        arguments = self._seat, view, key, limit, self._ledger
        while True:
            try:
                if process is self.process and (answer := process.run(_move, *arguments)):
                    choice, seconds, usage = answer
                    self.usage += usage
                    return choice, seconds
            except WorkerFailure as failure:
                return Fault.of_process(failure, limit), limit * failure.hung
            self.load(process)


def _load(seat: int, make_referee: Callable[[], Referee]) -> None:
    watch(LOADING_SECONDS)
    _referees[seat] = make_referee()
    _referees.move_to_end(seat)
    if len(_referees) > KEPT_SEATS:
        _referees.popitem(last=False)


def _move(
    seat: int, view: View[Any], key: int, limit: float, ledger: dict[str, Any]
) -> tuple[int | Fault, float, Usage] | None:
    if (referee := _referees.get(seat)) is None:
        return None
    _referees.move_to_end(seat)
    watch(limit)
    before = referee.seconds
    referee.keep_ledger(**ledger)
    return referee.move(view, key), referee.seconds - before, referee.usage
