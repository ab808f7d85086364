"""Round robins, rated against an anchor."""

import csv
import io
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations, permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from peaktower.agents.calls import Usage
from peaktower.agents.loading import is_name
from peaktower.arena.contests.contest import DEFAULT_DEALS, Contest, Folder, Options
from peaktower.arena.contests.entries import GROUP_NOTE, Roster, named
from peaktower.arena.contests.reports import Report, Sheet, duration
from peaktower.arena.frames.files import spreadsheet_text
from peaktower.arena.statistics.bradley_terry import RoundRobin
from peaktower.arena.statistics.intervals import Estimate
from peaktower.arena.statistics.scales import FINE, Scale, worth
from peaktower.envs.games import TOWER_POKER, game_spec
from peaktower.envs.state import Integers
from peaktower.evaluators.checks import user_path
from peaktower.evaluators.files import replacing, write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In TriPeaks, how much a point more luck than the rival's adds to the result of a deal, which runs from 0 to 4. Any
# fixed number keeps the ratings unbiased. This one gave `heuristic` and `value` the least variance, on other deals.
_QUARTERS_A_POINT = 0.0046


@dataclass(frozen=True)
class Standing:
    """One entry's figures in a tournament.

    Attributes:
        name: The entry's name.
        rating: Elo above the anchor. A group's is the mean of its runs'.
        score: The mean score against the other entries, from 0 to 1.
        runs: For a group, each run's own rating by name; otherwise empty.
    """

    name: str
    rating: Estimate
    score: Estimate
    runs: dict[str, Estimate]


class Ratings:
    """A tournament's figures, from the games as they were played or with the luck taken out.

    Attributes:
        standings: Each entry's `Standing` by name, the best first.
        ratings: Each entry's Elo above the anchor, in the same order.
        head_to_head: `head_to_head[a, b]` is a's score against b, from 0 to 1.
    """

    def __init__(self, results: RoundRobin, names: list[str], groups: dict[str, list[int]], anchor: str) -> None:
        self._results, self._groups = results, groups
        standings = [
            Standing(
                name,
                self.difference(name, anchor),
                results.score(group, [other for other in groups.values() if other != group]),
                {names[run]: results.difference([run], groups[anchor]) for run in group if len(group) > 1},
            )
            for name, group in groups.items()
        ]
        self.standings = {one.name: one for one in sorted(standings, key=lambda one: -one.rating.value)}
        self.head_to_head = {(a, b): results.score(groups[a], [groups[b]]) for a, b in permutations(self.standings, 2)}

    @property
    def ratings(self) -> dict[str, Estimate]:
        return {name: standing.rating for name, standing in self.standings.items()}

    def difference(self, name: str, other: str) -> Estimate:
        """One entry's rating less another's. Overlapping intervals of their own do not tell whether it is real."""
        return self._results.difference(self._groups[name], self._groups[other])

    def _ratings_json(self) -> dict[str, Any]:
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
        return {"standings": standings, "head_to_head": pairs}


class Tournament(Report, Ratings):
    """The result of `tournament`. It has the attributes of `Ratings`, and those that `Report` shares with matches.

    Attributes:
        anchor: The name of the entry that is rated 0.
        adjusted: The `Ratings` with the luck of the cards taken out; `None` without `adjust`. The plots show these.
        worth: How many raw games one adjusted game is worth, over all the pairings; `None` without `adjust`.
    """

    def __init__(self, contest: Contest, groups: dict[str, list[int]], anchor: str) -> None:
        self.anchor, self._solitaire = anchor, game_spec(contest.deals.game).seats == 1
        raw, adjusted = _play(contest, self._solitaire)
        Report.__init__(self, contest, raw.deals)
        Ratings.__init__(self, raw, self.names, groups, anchor)
        self.adjusted = Ratings(adjusted, self.names, groups, anchor) if contest.is_adjusted else None
        self.worth = worth(raw.means, adjusted.means) if contest.is_adjusted else None

    def sheets(self, *, timings: bool = True, runs: bool = True) -> list[Sheet]:
        adjusted = self._sheets_of(self.adjusted, "adjusted ", False, runs) if self.adjusted else []
        return [*adjusted, *self._sheets_of(self, "", timings, runs)]

    def _sheets_of(self, figures: Ratings, prefix: str, timings: bool, runs: bool) -> list[Sheet]:
        def time(group: list[int]) -> str:
            return duration(self._seconds_of(group)) if timings else ""

        rows = []
        for name, standing in figures.standings.items():
            rating = "0 (anchor)" if name == self.anchor else f"{standing.rating:+z.0f}"
            rows.append([name, rating, f"{standing.score:.1%}", time(self._groups[name])])
            if runs:
                singles = zip(standing.runs.items(), self._groups[name], strict=False)
                rows += [[f"({run})", f"{own:+z.0f}", "", time([bot])] for (run, own), bot in singles]
        pairs = [
            [f"{a} against {b}", f"{figures.head_to_head[a, b]:.1%}", f"{figures.difference(a, b):+z.0f}"]
            for a, b in combinations(figures.standings, 2)
        ]
        ratings = Sheet(["bot", f"{prefix}Elo", f"{prefix}score", "time per move"], rows).trimmed()
        return [ratings, Sheet(["pairing", f"{prefix}score", f"{prefix}Elo ahead"], pairs)]

    def notes(self) -> list[str]:
        played = "The higher score won a deal." if self._solitaire else "Each deal was played from both seats."
        notes = [f"{played} In brackets: 95% intervals."]
        if self.worth:
            games = len(self.names) * (1 if self._solitaire else len(self.names) - 1) * self.deals
            notes += [self._worth_note(self.worth, games)]
        notes += self._range_note(self.adjusted.head_to_head.values() if self.adjusted else [])
        if any(standing.runs for standing in self.standings.values()):
            notes += [GROUP_NOTE]
        if not np.isfinite([rating.interval for rating in self.ratings.values()]).all():
            notes += ["An open end marks a clean sweep: the true rating may lie any distance that way."]
        return notes

    def _figures(self) -> dict[str, Any]:
        adjusted = self.adjusted and self.adjusted._ratings_json()
        return {"anchor": self.anchor, **self._ratings_json(), "adjusted": adjusted, "worth": self.worth}

    @property
    def _caption(self) -> str:
        title = self.title + ", adjusted for luck" * bool(self.adjusted)
        return f"{title}\n{textwrap.shorten(self.caveat, 200)}".strip()

    def plot_ratings(self) -> "Figure":
        """A Matplotlib figure of the ratings with their intervals. `savefig("ratings.pdf")` embeds its fonts."""
        from peaktower.arena.contests.plots import ratings_plot

        shown = self.adjusted or self
        runs = {name: standing.runs.values() for name, standing in shown.standings.items()}
        return ratings_plot(shown.ratings, runs, self.anchor, self._caption)

    def plot_head_to_head(self) -> "Figure":
        """A Matplotlib figure of each entry's score against each other."""
        from peaktower.arena.contests.plots import head_to_head_plot

        shown = self.adjusted or self
        return head_to_head_plot(list(shown.standings), shown.head_to_head, self._caption)

    def save(self, folder: Folder) -> None:
        """Write results.json, .md and .tex, and the ratings and the head-to-head scores as CSV, PNG and PDF."""
        super().save(folder := user_path(folder))
        lost = {
            name: sum(self.incidents.counts[self.names[bot]] for bot in group) for name, group in self._groups.items()
        }
        ratings = [
            {"bot": name, "elo": one.rating, "score": one.score, "runs": len(one.runs) or 1, "forfeits": lost[name]}
            for name, one in self.standings.items()
        ]
        pairs = [
            {"bot": a, "opponent": b, "score": score, "elo": self.difference(a, b)}
            | {"forfeits": lost[a], "opponent_forfeits": lost[b]}
            for (a, b), score in self.head_to_head.items()
        ]
        if adjusted := self.adjusted:
            for row, name in zip(ratings, self.standings, strict=True):
                row |= {"adjusted_elo": adjusted.ratings[name], "adjusted_score": adjusted.standings[name].score}
            for row, pair in zip(pairs, self.head_to_head, strict=True):
                row |= {"adjusted_score": adjusted.head_to_head[pair], "adjusted_elo": adjusted.difference(*pair)}
        for row, name in zip(ratings, self.standings, strict=True) if any(self.usage) else ():
            row |= asdict(sum((self.usage[bot] for bot in self._groups[name]), Usage()))
        _write_csv(Path(folder, "ratings.csv"), ratings)
        _write_csv(Path(folder, "head_to_head.csv"), pairs)
        for name, figure in {"ratings": self.plot_ratings(), "head_to_head": self.plot_head_to_head()}.items():
            for suffix in ("png", "pdf"):
                with replacing(Path(folder, f"{name}.{suffix}")) as file:
                    figure.savefig(file, format=suffix)


def tournament(
    game: str,
    bots: Sequence[Any] | Mapping[str, Any],
    *,
    deals: int = DEFAULT_DEALS,
    anchor: str = "greedy",
    **options: Unpack[Options],
) -> Tournament:
    """Play every pair of bots on the same deals, and rate them.

    Args:
        game: "tripeaks", where the higher score wins a deal, or "tower-poker", where each is played from both seats.
        bots: A list of bots, or a mapping of names to bots. A bot is anything that `load` takes. A list in a bot's
            place is a group: several runs of one method, rated as their mean. Up to 64 bots play in all.
        deals: The number of deals for each pairing.
        anchor: The name of the entry that is rated 0, or else a bot that joins the entries.
        **options: The keywords that `match` describes, from `seed` to `progress`.

    Returns:
        The standings and the head-to-head scores, each figure an `Estimate` with its 95% interval.

    Raises:
        ValueError: A bot cannot be loaded, a group is empty, only the anchor is entered, an option is unknown or out
            of range, or a folder already holds files that are not those of the run to resume.

    Warns:
        ForfeitWarning: A bot raised, played an illegal move, crashed or hung, and so lost that game.
    """
    if is_name(bots):
        raise ValueError(f"a tournament takes a list of bots, not the one name {bots!r}")
    entries = named(bots)
    entries.setdefault(anchor, anchor)
    if len(entries) < 2:
        raise ValueError(f"a tournament needs a bot besides its anchor, {anchor}")
    roster = Roster.of(entries)
    contest = Contest(game, roster.bots, roster.names, deals, **options)
    return Tournament(contest, roster.groups, anchor).conclude(contest)


def _play(contest: Contest, alone: bool) -> tuple[RoundRobin, RoundRobin]:
    """The raw results, and the adjusted ones if they were asked for."""
    raw, adjusted = (RoundRobin(len(contest.bots), Scale.of(TOWER_POKER, adjusted=each)) for each in (False, True))
    first, second = np.transpose(raw.pairings)
    seatings = [*raw.pairings, *(pairing[::-1] for pairing in raw.pairings)]

    def leads(by_lineup: list[Any]) -> Integers:
        table = np.column_stack(by_lineup)
        return table[:, first] - table[:, second] if alone else table[:, : len(first)] - table[:, len(first) :]

    for round_ in contest.rounds([(bot,) for bot in range(len(contest.bots))] if alone else seatings):
        lead = leads([played.scores() for played in round_])
        raw.add(quarters := 2 + (2 * np.sign(lead) if alone else lead), together=contest.share_luck)
        if contest.is_adjusted:
            luck = leads([played.luck for played in round_]) * (_QUARTERS_A_POINT if alone else 1)
            adjusted.add(FINE * quarters - np.rint(luck), together=contest.share_luck)
    return raw, adjusted


def _write_csv(path: Path, rows: list[dict[str, Any]]) -> None:
    def cells(name: str, value: Any) -> dict[str, Any]:
        if isinstance(value, Estimate):
            return {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
        return {name: spreadsheet_text(value) if isinstance(value, str) else value}

    table = [dict(cell for field in row.items() for cell in cells(*field).items()) for row in rows]
    csv.writer(text := io.StringIO()).writerows([table[0].keys(), *(row.values() for row in table)])
    write_whole(path, text.getvalue())
