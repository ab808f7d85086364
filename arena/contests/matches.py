"""Matches: two bots at tower poker from both seats of each deal, or any number at TriPeaks on the same deals."""

from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict
from functools import partial
from typing import Any, Literal, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from peaktower.arena.contests.blocks import SOLVER
from peaktower.arena.contests.contest import DEFAULT_DEALS, Contest, Options
from peaktower.arena.contests.entries import GROUP_NOTE, Roster, named
from peaktower.arena.contests.ladder import DEALS, FEWEST_DEALS, RUNGS, WEAK_SCORE, Placing, bisect_ladder
from peaktower.arena.contests.reports import ADJUSTED_NOTE, Report, Sheet, duration
from peaktower.arena.contests.tripeaks_figures import Tally, TriPeaksFigures
from peaktower.arena.frames.sources import MAX_GAMES
from peaktower.arena.statistics.elo import Sprt, elo_difference, superiority
from peaktower.arena.statistics.intervals import Estimate, Mean
from peaktower.arena.statistics.scales import FINE, Scale, worth
from peaktower.arena.workers.pool import Workers
from peaktower.envs.games import TOWER_POKER, TRIPEAKS, game_spec
from peaktower.envs.tower_poker.variants import Variant
from peaktower.evaluators.checks import flag

DEFAULT_SPRT_DEALS = 1_000_000
#: Up to this many deals, a match keeps each one's result.
KEPT_DEALS = 100_000
_NOT_FOR_THE_LADDER = ("out", "resume", "records", "adjust", "frames", "judge")


class Match(Report):
    """The result of `match` in either game. `Report` has the attributes and tables that it shares with tournaments.

    Attributes:
        mean: The first entry's mean score, with its interval.
        score, interval: The same as plain numbers.
        adjusted: That score with the luck of the cards taken out; `None` without `adjust`.
        worth: How many raw games one adjusted game is worth; `None` without `adjust`.
        per_deal: Each game's score, with a row for each deal; `None` past 100,000 deals.
    """

    mean: Estimate
    adjusted: Estimate | None
    worth: float | None
    per_deal: NDArray[np.float64] | None

    @property
    def score(self) -> float:
        return self.mean.value

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean.interval

    def _figures(self) -> dict[str, Any]:
        adjusted = self.adjusted and self.adjusted.as_json()
        return {"score": self.score, "interval": list(self.interval), "adjusted": adjusted, "worth": self.worth}


class TowerPokerMatch(Match):
    """The result of a tower poker match. The figures are the first bot's, and a score runs from 0 to 1.

    Attributes:
        elo, adjusted_elo: The logistic Elo difference, which is infinite after a clean sweep.
        superiority: The likelihood that the first bot is the stronger. It goes by the adjusted score, if there is one.
        wins, draws, losses: Shares of the games.
        won, drawn, lost: Numbers of games.
        by_seat: The score in seat 0 and in seat 1.
        tower_points: The mean per game of the first bot and of the second.
        pair_counts: How many deals gave a mean score of 0, 1/4, 1/2, 3/4 and 1.
        sprt, verdict: The sequential test, and "accepted", "rejected" or "undecided"; `None` without one.
        per_deal: (deals, 2), the score in each seat; `None` past 100,000 deals.
        ladder: By name, the `Placing` of a bot that scored under 10%, if the match was asked for it.
    """

    def __init__(self, contest: Contest, sprt: Sprt | None) -> None:
        pairs, kept, raw, fine = np.zeros(5, np.int64), [], Scale.of(TOWER_POKER), Scale.of(TOWER_POKER, adjusted=True)
        scores, adjusted, ratio = raw.mean(), fine.mean(), 0.0
        # What the sequential test and the likelihood of superiority go by.
        evidence = (adjusted, fine.unit) if contest.is_adjusted else (scores, raw.unit)
        by_seat, results = [Mean(0, 2), Mean(0, 2)], [Mean(0, 2) for _ in range(3)]
        half_points = [Mean(0, 4 * contest.deals.settings["towers"]) for _ in range(2)]
        with closing(contest.rounds([(0, 1), (1, 0)], repr(sprt) if sprt else None)) as rounds:
            for first, second in rounds:
                halves = np.column_stack([first.scores(), 2 - second.scores()])
                pairs += np.bincount(halves.sum(axis=1), minlength=len(pairs))
                points = first.outcomes["half_points"] + second.outcomes["half_points"][:, ::-1]
                counts = [(halves == result).sum(axis=1) for result in range(3)]
                columns = (halves.sum(axis=1), *halves.T, *points.T, *counts)
                for mean, column in zip((scores, *by_seat, *half_points, *results), columns, strict=True):
                    mean.add(column, together=contest.share_luck)
                if contest.is_adjusted:
                    lead = first.scores(adjusted=True) - second.scores(adjusted=True)
                    adjusted.add(2 * FINE + lead, together=contest.share_luck)
                if pairs.sum() <= KEPT_DEALS:
                    kept.append(halves)
                if sprt:
                    has_counts = not (contest.is_adjusted or contest.share_luck)
                    ratio = sprt.log_likelihood_ratio(pairs.tolist()) if has_counts else sprt.normal_ratio(*evidence)
                    if sprt.verdict_at(ratio) != "undecided":
                        break
        super().__init__(contest, int(pairs.sum()))
        self.pair_counts: list[int] = pairs.tolist()
        self.mean = scores.estimate().scaled(raw.unit)
        self.adjusted = adjusted.estimate().scaled(fine.unit).within(0, 1) if contest.is_adjusted else None
        self.worth = worth([scores], [adjusted]) if contest.is_adjusted else None
        self.elo, self.adjusted_elo = elo_difference(self.mean), self.adjusted and elo_difference(self.adjusted)
        self.superiority = superiority(*evidence)
        self.losses, self.draws, self.wins = (mean.estimate().scaled(1 / 2) for mean in results)
        self.lost, self.drawn, self.won = (mean.total for mean in results)
        self.by_seat = [mean.estimate().scaled(1 / 2) for mean in by_seat]
        self.tower_points = [mean.estimate().scaled(1 / 4) for mean in half_points]
        self.ladder: dict[str, Placing] = {}
        self.sprt, self.verdict, self._ratio = sprt, sprt.verdict_at(ratio) if sprt else None, ratio
        self.per_deal = np.concatenate(kept) / 2 if self.deals <= KEPT_DEALS else None

    def sheets(self, *, timings: bool = True, runs: bool = True) -> list[Sheet]:
        def shares(*estimates: Estimate) -> list[str]:
            return [format(estimate, ".1%") for estimate in estimates]

        def standing(prefix: str, score: Estimate | None, elo: Estimate | None) -> list[list[str]]:
            if not (score and elo):
                return []
            return [
                [f"{prefix}score", *shares(score, score.opposite())],
                [f"{prefix}Elo", f"{elo:+z.1f}", f"{elo.scaled(-1):+z.1f}"],
            ]

        rows = [
            *standing("adjusted ", self.adjusted, self.adjusted_elo),
            *standing("", self.mean, self.elo),
            [f"wins ({self.won:,} : {self.lost:,})", *shares(self.wins, self.losses)],
            [f"draws ({self.drawn:,})", *shares(self.draws, self.draws)],
            [f"losses ({self.lost:,} : {self.won:,})", *shares(self.losses, self.wins)],
            *(
                [f"score in seat {seat}", *shares(self.by_seat[seat], self.by_seat[1 - seat].opposite())]
                for seat in (0, 1)
            ),
            ["tower points", *(f"{points:.2f}" for points in self.tower_points)],
        ]
        if timings:
            rows.append(["time per move", *map(duration, self.seconds_per_move)])
        return [Sheet(["", *self.names], rows)]

    def notes(self) -> list[str]:
        notes = ["Each deal was played from both seats. In brackets: 95% intervals."]
        notes += [self._worth_note(self.worth, 2 * self.deals)] if self.worth else []
        notes += self._range_note([self.adjusted] if self.adjusted else [])
        notes += [f"On the ladder, {name} scores {placing}." for name, placing in self.ladder.items()]
        if not self.sprt:
            return [*notes, f"Likelihood that {self.names[0]} is the stronger: {self.superiority:.1%}."]
        ratio, (low, high) = self._ratio, self.sprt.bounds
        return [
            *notes,
            f"Sequential test of {self.sprt.elo1:+g} Elo against {self.sprt.elo0:+g}: {str(self.verdict).upper()} "
            f"(log-likelihood ratio {ratio:.2f}, bounds {low:.2f} and {high:.2f}).",
            "Stopping early biases the figures: publish those of a match of fixed length.",
        ]

    def _figures(self) -> dict[str, Any]:
        test = self.sprt and asdict(self.sprt) | {
            "verdict": self.verdict,
            "log_likelihood_ratio": self._ratio,
            "bounds": list(self.sprt.bounds),
        }
        return super()._figures() | {
            "elo": self.elo.as_json(),
            "adjusted_elo": self.adjusted_elo and self.adjusted_elo.as_json(),
            "superiority": self.superiority,
            "wins": {"count": self.won} | self.wins.as_json(),
            "draws": {"count": self.drawn} | self.draws.as_json(),
            "losses": {"count": self.lost} | self.losses.as_json(),
            "pair_counts": self.pair_counts,
            "by_seat": [score.as_json() for score in self.by_seat],
            "tower_points": [points.as_json() for points in self.tower_points],
            "sprt": test,
            "ladder": {name: placing.as_json() for name, placing in self.ladder.items()},
        }


class TriPeaksMatch(Match):
    """The result of a TriPeaks match.

    Attributes:
        bots: Each entry's `TriPeaksFigures`, in the order given. A group is one entry, which holds its `runs`.
        highest: The mean score of the solver, which sees the hidden cards; `None` unless it was asked for.
        per_deal: (deals, bots) points, with a column for each of `names`, and so for each run of a group; `None`
            past 100,000 deals.
    """

    def __init__(self, contest: Contest, groups: dict[str, list[int]], highest: bool) -> None:
        count, first, kept = len(contest.bots), next(iter(groups.values())), []
        lineups: list[tuple[int, ...]] = [(bot,) for bot in range(count)]
        if highest:
            lineups.append(SOLVER)
        tally = partial(Tally, first=first, adjusted=contest.is_adjusted)
        entries = {name: tally(group) for name, group in groups.items()}
        singles = {bot: tally([bot]) for group in groups.values() if len(group) > 1 for bot in group}
        solver, deals = Mean(0, TRIPEAKS.most_score, TRIPEAKS.score_reach), contest.deals.count
        for round_ in contest.rounds(lineups):
            solved = round_.pop().scores() if highest else None
            for each in (*entries.values(), *singles.values()):
                each.add(round_, solved, together=contest.share_luck)
            if solved is not None:
                solver.add(solved)
            if deals <= KEPT_DEALS:
                kept.append(np.column_stack([played.scores() for played in round_]))
        super().__init__(contest, deals)
        runs = {bot: own.figures(self.names[bot], self.seconds_per_move[bot]) for bot, own in singles.items()}
        self.bots: list[TriPeaksFigures] = [
            entries[name].figures(name, self._seconds_of(group), tuple(runs[bot] for bot in group if bot in runs))
            for name, group in groups.items()
        ]
        self.mean, self.adjusted, self.worth = self.bots[0].score, self.bots[0].adjusted, self.bots[0].worth
        self.highest = solver.estimate() if highest else None
        self.per_deal = np.concatenate(kept, dtype=np.float64) if kept else None

    def sheets(self, *, timings: bool = True, runs: bool = True) -> list[Sheet]:
        def row(name: str, bot: TriPeaksFigures) -> list[str]:
            return [
                name,
                f"{bot.score:.1f}",
                f"{bot.cleared:.1%}",
                f"{bot.difference:+z.1f}" if bot.difference else "",
                f"{bot.share:.1%}" if bot.share else "",
                duration(bot.seconds_per_move) if timings else "",
            ]

        header = ["bot", "mean score", "cleared", f"less {self.bots[0].name}", "share of highest", "time per move"]
        rows = []
        for bot in self.bots:
            rows += [row(bot.name, bot), *(row(f"({run.name})", run) for run in bot.runs if runs)]
        if self.highest:
            rows.append(["solver (sees hidden cards)", f"{self.highest:.1f}", "", "", "", ""])
        return [*([self._adjusted_sheet(runs)] if self.adjusted else []), Sheet(header, rows).trimmed()]

    def _adjusted_sheet(self, runs: bool) -> Sheet:
        def row(name: str, bot: TriPeaksFigures) -> list[str]:
            difference = f"{bot.adjusted_difference:+z.1f}" if bot.adjusted_difference else ""
            games = (bot.worth or 0) * self.deals * (len(bot.runs) or 1)
            return [name, f"{bot.adjusted:.1f}", difference, f"{games:,.0f}"]

        rows = []
        for bot in self.bots:
            rows += [row(bot.name, bot), *(row(f"({run.name})", run) for run in bot.runs if runs)]
        return Sheet(["bot", "adjusted score", f"less {self.bots[0].name}", "worth in raw games"], rows).trimmed()

    def notes(self) -> list[str]:
        notes = [*super().notes(), *([ADJUSTED_NOTE] if self.adjusted else [])]
        return [*notes, GROUP_NOTE] if any(bot.runs for bot in self.bots) else notes

    def _figures(self) -> dict[str, Any]:
        highest = self.highest and self.highest.as_json() | {"sees_hidden_cards": True}
        return super()._figures() | {"bots": [bot.as_json() for bot in self.bots], "highest": highest}


class MatchOptions(Options, total=False):
    #: By default 1,000, or up to 1,000,000 in a sequential test.
    deals: int | None
    #: What the report calls the bots and the groups.
    names: Sequence[str] | None
    #: Tower poker: stop once this Elo difference is accepted or rejected. A number is tested against 0.
    sprt: Sprt | tuple[float, float] | float | None
    #: TriPeaks: also solve each deal for its highest score.
    highest: bool
    #: Tower poker: place a bot that scores under 10% on the ladder.
    ladder: bool


@overload
def match(game: Literal["tower-poker"], *bots: Any, **options: Unpack[MatchOptions]) -> TowerPokerMatch: ...
@overload
def match(game: Literal["tripeaks"], *bots: Any, **options: Unpack[MatchOptions]) -> TriPeaksMatch: ...
@overload
def match(game: str, *bots: Any, **options: Unpack[MatchOptions]) -> Match: ...
def match(
    game: str,
    *bots: Any,
    deals: int | None = None,
    names: Sequence[str] | None = None,
    sprt: Any = None,
    highest: bool = False,
    ladder: bool = False,
    **options: Any,
) -> Match:
    """Compare bots on the same deals. One seed gives one result on any number of workers.

    Args:
        game: "tower-poker", where two bots play each deal from both seats, or "tripeaks", where up to 64 play it alone.
        *bots: Anything that `load` takes, or one mapping of names to bots. In TriPeaks a list in a bot's place is a
            group: several runs of one method, whose figures are the runs' means, with intervals that cover the runs
            as well as the deals.
        deals: By default 1,000. A sequential test plays up to 1,000,000, or 100,000 with `frames`.
        names: What the report calls the bots and the groups, one name for each.
        sprt: Tower poker: stop once this Elo difference is accepted or rejected. A number is tested against 0, a pair
            states both ends, and an `Sprt` also sets the error rates.
        highest: TriPeaks: also solve each deal, and give each entry's share of the highest score.
        ladder: Tower poker on the full board, with no clock: a bot that scores under 10% with no forfeit or call plays
            up to four rungs of the ladder, each on a quarter as many deals, from 20 to 250.
        **options: Any of these keywords.

            - `seed` picks the bots' luck, and the deals of the `seeded` set.
            - `deal_set` is "seeded", or the fixed "validation" or "test".
            - `mode`, `full_board` and `all_open` are the game's settings, as are `variant`, `towers`, `side_size`,
              `ranks`, `suits`, `hand_size` and `open_hands`.
            - `clock` is "bullet", "blitz", "rapid" or seconds, as in "90+2". It is for tower poker, whose games are
              then played singly, and need not repeat for one seed.
            - `time_limit` is the seconds for one move after which a bot is taken to hang; 30 by default.
            - `workers` is a number of processes, or a `Workers` to share. The default is one per core, and 0 plays
              in this process. `cluster` is a Dask scheduler's address or a client to use instead.
            - `adjust=True` also gives the scores with the luck of the cards taken out, and the sequential test then
              goes by those. In place of `True`, an evaluator or a bot of your own can measure the luck: see `Judge`.
            - `block_size` is the number of deals that a worker plays side by side.
            - `out` is a folder for the progress and the results, and `resume` goes on from what it holds.
            - `records` is a folder for each game's record.
            - `frames` says where to save the result's `frames()`, and `judge` is the bot that judges their moves.
            - `progress=False` hides the progress bar.

    Returns:
        A `TowerPokerMatch` or a `TriPeaksMatch`, each figure of which is an `Estimate` with its 95% interval.

    Raises:
        ValueError: A bot cannot be loaded, a group is empty or is entered in tower poker, an option is unknown, out
            of range or not for this game, or a folder already holds files that are not those of the run to resume.

    Warns:
        ForfeitWarning: A bot raised, played an illegal move, crashed, hung or ran out of time, and so lost that game.
    """
    solitaire = game_spec(game).seats == 1
    if len(bots) > 1 and any(isinstance(bot, Mapping) for bot in bots):
        raise ValueError("a mapping of names to bots must hold all the bots of the match")
    roster = Roster.of(named(bots[0] if bots and isinstance(bots[0], Mapping) else bots, names))
    if not solitaire and len(roster.bots) > len(roster.groups):
        raise ValueError(
            "a tower poker match is between two single bots: enter the same groups in a tournament, "
            "which gives their score against each other"
        )
    if not solitaire and len(roster.bots) != 2:
        raise ValueError(f"a tower poker match takes two bots, not {len(roster.bots)}; a tournament takes more")
    if flag(highest, "highest") and not solitaire:
        raise ValueError("only TriPeaks has a highest score")
    if solitaire and sprt is not None:
        raise ValueError("the sequential test is for tower poker")
    if not isinstance(sprt, Sprt | None):
        sprt = Sprt(*sprt) if isinstance(sprt, Sequence) else Sprt(0, sprt)
    most_deals = MAX_GAMES // 2 if options.get("frames") else DEFAULT_SPRT_DEALS
    default_deals = most_deals if sprt else DEFAULT_DEALS
    contest = Contest(game, roster.bots, roster.names, default_deals if deals is None else deals, **options)
    result = TriPeaksMatch(contest, roster.groups, highest) if solitaire else TowerPokerMatch(contest, sprt)
    if flag(ladder, "ladder") and isinstance(result, TowerPokerMatch):
        _place_the_weaker(result, roster.bots, options)
    return result.conclude(contest)


def _place_the_weaker(result: TowerPokerMatch, bots: Sequence[Any], options: dict[str, Any]) -> None:
    weaker, is_plain = int(result.score > 0.5), Variant.among(result.settings).is_full_size and not result.clock
    is_weak = min(result.score, 1 - result.score) < WEAK_SCORE and result.sources[weaker] not in RUNGS
    if result.forfeits or result.usage[weaker]:  # a model's further calls would be paid for
        return
    if is_weak and is_plain and (deals := min(max(result.deals // 4, FEWEST_DEALS), result.deals, DEALS)) > 1:
        kept = {name: value for name, value in options.items() if name not in _NOT_FOR_THE_LADDER}
        workers, cluster = kept.pop("workers", None), kept.pop("cluster", None)
        with nullcontext(workers) if isinstance(workers, Workers) else Workers(workers, cluster) as pool:
            play = partial(match, result.game, bots[weaker], deals=deals, workers=pool, **kept)
            result.ladder[result.names[weaker]] = bisect_ladder(lambda rung: play(rung).mean)
