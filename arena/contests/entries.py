"""The entries of a match or a tournament: single bots, and groups that hold several runs of one method."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from peaktower.agents.adapters.adapting import is_group
from peaktower.agents.loading import is_name, label
from peaktower.arena.contests.contest import distinct

GROUP_NOTE = "A group's intervals cover the spread between its runs as well as the deals."


def named(bots: Iterable[Any] | Mapping[str, Any], names: Sequence[str] | None = None) -> dict[str, Any]:
    """Each bot or group under its name. Those of a mapping are its keys."""
    if isinstance(bots, Mapping):
        if names is not None:
            raise ValueError("a mapping names its bots itself, so it takes no `names`")
        bots, names = list(bots.values()), list(bots)
    given = list(bots)
    if names is None:
        names = ["group" if is_group(bot) else label(bot) for bot in given]
    if len(names) != len(given):
        raise ValueError(f"there are {len(given)} bots but {len(names)} names")
    return dict(zip(distinct(names), given, strict=True))


@dataclass
class Roster:
    """Every bot that plays, with the groups taken apart."""

    bots: list[Any] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    #: By entry, the places of its runs in `bots`.
    groups: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: Mapping[str, Any]) -> "Roster":
        roster = cls()
        for name, entry in entries.items():
            runs = list(entry) if is_group(entry) else [entry]
            if not runs:
                raise ValueError(f"the group {name} is empty")
            roster.groups[name] = list(range(len(roster.bots), len(roster.bots) + len(runs)))
            roster.bots += runs
            roster.names += (
                [name] if len(runs) == 1 else [label(run) if is_name(run) else f"{name} run" for run in runs]
            )
        return roster
