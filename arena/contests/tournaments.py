"""Round robins, rated against an anchor."""

import csv
import io
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from peaktower.agents.loading import is_name, label
from peaktower.arena.contests.contest import DEFAULT_DEALS, Contest, Folder, Options, distinct
from peaktower.arena.contests.reports import Report, Sheet, duration
from peaktower.arena.statistics.bradley_terry import RoundRobin
from peaktower.arena.statistics.intervals import Estimate
from peaktower.envs.games import game_spec
from peaktower.evaluators.checks import user_path
from peaktower.evaluators.files import write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Standing:
    name: str
    #: Elo above the anchor. A group's is the mean of its runs'.
    rating: Estimate
    #: The mean score against the other entries.
    score: Estimate
    #: Each run's own rating, for a group.
    runs: dict[str, Estimate]


class Tournament(Report):
    """`standings` has the entries by name, the best first."""

    def __init__(self, contest: Contest, groups: dict[str, list[int]], anchor: str) -> None:
        self._groups, self.anchor = groups, anchor
        self._solitaire = game_spec(contest.deals.game).seats == 1
        self._results = results = _play(contest, self._solitaire)
        super().__init__(contest, results.deals)
        standings = [
            Standing(
                name,
                self.difference(name, anchor),
                results.score(group, [other for other in groups.values() if other != group]),
                {self.names[run]: results.difference([run], groups[anchor]) for run in group if len(group) > 1},
            )
            for name, group in groups.items()
        ]
        self.standings = {one.name: one for one in sorted(standings, key=lambda one: -one.rating.value)}
        #: `head_to_head[a, b]` is a's score against b.
        self.head_to_head = {(a, b): results.score(groups[a], [groups[b]]) for a, b in permutations(self.standings, 2)}

    @property
    def ratings(self) -> dict[str, Estimate]:
        return {name: standing.rating for name, standing in self.standings.items()}

    def difference(self, name: str, other: str) -> Estimate:
        """One entry's rating less another's. Overlapping intervals of their own do not tell whether it is real."""
        return self._results.difference(self._groups[name], self._groups[other])

    def sheets(self) -> list[Sheet]:
        rows = []
        for name, standing in self.standings.items():
            times = [duration(self.seconds_per_move[bot]) for bot in self._groups[name]]
            rating = "0 (anchor)" if name == self.anchor else f"{standing.rating:+z.0f}"
            rows.append([name, rating, f"{standing.score:.1%}", "" if standing.runs else times[0]])
            rows += [
                [f"({run})", f"{own:+z.0f}", "", time]
                for (run, own), time in zip(standing.runs.items(), times, strict=False)
            ]
        names = list(self.standings)
        pairs = [
            [f"{a} against {b}", f"{self.head_to_head[a, b]:.1%}", f"{self.difference(a, b):+z.0f}"]
            for place, a in enumerate(names)
            for b in names[place + 1 :]
        ]
        return [Sheet(["bot", "Elo", "score", "time per move"], rows), Sheet(["pairing", "score", "Elo ahead"], pairs)]

    def notes(self) -> list[str]:
        played = "The higher score won a deal." if self._solitaire else "Each deal was played from both seats."
        notes = [f"{played} In brackets: 95% intervals."]
        if any(standing.runs for standing in self.standings.values()):
            notes += ["A group's intervals cover the spread between its runs as well as the deals."]
        if not np.isfinite([rating.interval for rating in self.ratings.values()]).all():
            notes += ["An open end marks a clean sweep: the true rating may lie any distance that way."]
        return notes

    def _figures(self) -> dict[str, Any]:
        standings = [
            {
                "name": standing.name,
                "rating": standing.rating.as_json(),
                "score": standing.score.as_json(),
                "runs": {run: rating.as_json() for run, rating in standing.runs.items()},
            }
            for standing in self.standings.values()
        ]
        pairs = [
            {"bot": a, "opponent": b, "score": score.as_json(), "difference": self.difference(a, b).as_json()}
            for (a, b), score in self.head_to_head.items()
        ]
        return {"anchor": self.anchor, "standings": standings, "head_to_head": pairs}

    @property
    def _caption(self) -> str:
        return f"{self.title}\n{textwrap.shorten(self.forfeit_notice, 200)}".strip()

    def plot_ratings(self) -> "Figure":
        from peaktower.arena.contests.plots import ratings_plot

        runs = {name: standing.runs.values() for name, standing in self.standings.items()}
        return ratings_plot(self.ratings, runs, self.anchor, self._caption)

    def plot_head_to_head(self) -> "Figure":
        from peaktower.arena.contests.plots import head_to_head_plot

        return head_to_head_plot(list(self.standings), self.head_to_head, self._caption)

    def save(self, folder: Folder) -> None:
        """Write results.json, .md and .tex, and the ratings and the head-to-head scores as CSV and PNG."""
        super().save(folder := user_path(folder))
        lost = {
            name: sum(self.incidents.counts[self.names[bot]] for bot in group) for name, group in self._groups.items()
        }
        _write_csv(
            Path(folder, "ratings.csv"),
            ["bot", "elo", "elo_low", "elo_high", "score", "score_low", "score_high", "runs", "forfeits"],
            ([name, one.rating, one.score, len(one.runs) or 1, lost[name]] for name, one in self.standings.items()),
        )
        _write_csv(
            Path(folder, "head_to_head.csv"),
            [
                "bot",
                "opponent",
                "score",
                "score_low",
                "score_high",
                "elo",
                "elo_low",
                "elo_high",
                "forfeits",
                "opponent_forfeits",
            ],
            ([a, b, score, self.difference(a, b), lost[a], lost[b]] for (a, b), score in self.head_to_head.items()),
        )
        self.plot_ratings().savefig(Path(folder, "ratings.png"))
        self.plot_head_to_head().savefig(Path(folder, "head_to_head.png"))


def tournament(
    game: str,
    bots: Sequence[Any] | Mapping[str, Any],
    *,
    deals: int = DEFAULT_DEALS,
    anchor: str = "greedy",
    **options: Unpack[Options],
) -> Tournament:
    """Play every pair of bots on the same deals, and rate them. `Options` describes the other keywords.

    In a mapping of names to bots, a list is a group: several runs of one method. The anchor is an
    entry's name, or else a bot that joins them.
    """
    if is_name(bots):
        raise ValueError(f"a tournament takes a list of bots, not the one name {bots!r}")
    given = list(bots.values() if isinstance(bots, Mapping) else bots)
    titles = distinct(list(bots) if isinstance(bots, Mapping) else [label(bot) for bot in given])
    entries = dict(zip(titles, given, strict=True))
    entries.setdefault(anchor, anchor)
    if len(entries) < 2:
        raise ValueError(f"a tournament needs a bot besides its anchor, {anchor}")
    players: list[Any] = []
    names, groups = [], {}
    for name, entry in entries.items():
        runs = list(entry) if isinstance(entry, list | tuple) else [entry]
        if not runs:
            raise ValueError(f"the group {name} is empty")
        groups[name] = list(range(len(players), len(players) + len(runs)))
        players += runs
        names += [name] if len(runs) == 1 else [label(run) if is_name(run) else f"{name} run" for run in runs]
    contest = Contest(game, players, names, deals, **options)
    return Tournament(contest, groups, anchor).conclude(contest.out)


def _play(contest: Contest, alone: bool) -> RoundRobin:
    results = RoundRobin(len(contest.bots))
    first, second = np.transpose(results.pairings)
    seatings = [*results.pairings, *(pairing[::-1] for pairing in results.pairings)]
    for outcomes in contest.rounds([(bot,) for bot in range(len(contest.bots))] if alone else seatings):
        scores = np.column_stack([outcome["score"] for outcome in outcomes])
        if alone:
            results.add(2 + 2 * np.sign(scores[:, first] - scores[:, second]))
        else:
            results.add(2 + scores[:, : len(first)] - scores[:, len(first) :])
    return results


def _write_csv(path: Path, header: list[str], rows: Iterable[list[Any]]) -> None:
    def cells(value: Any) -> list[Any]:
        if isinstance(value, Estimate):
            return [value.value, *value.interval]
        # A spreadsheet would run such a name as a formula.
        return [f"'{value}" if isinstance(value, str) and value.lstrip()[0] in "=+-@" else value]

    csv.writer(text := io.StringIO()).writerows(
        [header, *([cell for value in row for cell in cells(value)] for row in rows)]
    )
    write_whole(path, text.getvalue())
