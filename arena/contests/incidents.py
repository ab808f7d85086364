"""What goes wrong in a contest, and when that is reason to stop it."""

from collections import Counter
from dataclasses import dataclass, field

from peaktower.arena.contests.blocks import Forfeit, Played

#: Forfeits past this many are only counted.
LISTED_FORFEITS = 1000
#: A contest stops if a bot forfeits this many games before it has finished one.
HOPELESS_FORFEITS = 20


@dataclass
class Incidents:
    """All that went wrong in a run."""

    forfeits: list[Forfeit] = field(default_factory=list)
    #: The number of forfeits by bot, which counts those past the list's end too.
    counts: Counter[str] = field(default_factory=Counter)
    first_traceback: str = ""
    #: The number of blocks that failed but gave no forfeit when played again, and why the first one failed.
    replays: int = 0
    first_mishap: str = ""
    _has_finished: set[str] = field(default_factory=set, repr=False)

    def add(self, played: Played, names: list[str]) -> None:
        """Count a block that the bots of these names played."""
        self.forfeits += played.forfeits[: LISTED_FORFEITS - len(self.forfeits)]
        self.counts.update(forfeit.bot for forfeit in played.forfeits)
        self.first_traceback = self.first_traceback or next(
            filter(None, (one.traceback for one in played.forfeits)), ""
        )
        self.replays += bool(played.mishap)
        self.first_mishap = self.first_mishap or played.mishap
        # Losing on time is part of playing under a clock.
        if sum(forfeit.cause != "time" for forfeit in played.forfeits) < len(played.outcomes):
            self._has_finished.update(names)

    @property
    def failing(self) -> list[str]:
        """The bots that have forfeited games and finished none."""
        return [name for name in self.counts if name not in self._has_finished]

    def stop_if_hopeless(self) -> None:
        for name in self.failing:
            if self.counts[name] >= HOPELESS_FORFEITS:
                first = next((forfeit for forfeit in self.forfeits if forfeit.bot == name), self.forfeits[0])
                raise ValueError(
                    f"stopped, since {name} has forfeited {self.counts[name]:,} games and finished none. "
                    f"The first: {first}\n{first.traceback}".rstrip()
                )
