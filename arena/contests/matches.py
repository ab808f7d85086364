"""Matches: two bots at tower poker from both seats of each deal, or any number at TriPeaks on the same deals."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any, Literal, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from peaktower.arena.contests.blocks import SOLVER
from peaktower.arena.contests.contest import DEFAULT_DEALS, Contest, Options
from peaktower.arena.contests.reports import Report, Sheet, duration
from peaktower.arena.statistics.elo import Sprt, pair_elo, pair_score, superiority
from peaktower.arena.statistics.intervals import Estimate, Mean, Ratio
from peaktower.envs.games import TRIPEAKS, game_spec
from peaktower.envs.tower_poker.rules import TOWERS
from peaktower.evaluators.checks import flag

DEFAULT_SPRT_DEALS = 1_000_000
#: Up to this many deals, a match keeps each one's result.
KEPT_DEALS = 100_000


class Match(Report):
    #: The first bot's mean score.
    mean: Estimate
    #: Each game's score, with a row for each deal; `None` past `KEPT_DEALS`.
    per_deal: NDArray[np.float64] | None

    @property
    def score(self) -> float:
        return self.mean.value

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean.interval

    def _figures(self) -> dict[str, Any]:
        return {"score": self.score, "interval": list(self.interval)}


class TowerPokerMatch(Match):
    """The figures are the first bot's. `per_deal` has a column for each of its seats."""

    def __init__(self, contest: Contest, sprt: Sprt | None) -> None:
        pairs, kept = np.zeros(5, np.int64), []
        by_seat, results = [Mean(0, 2), Mean(0, 2)], [Mean(0, 2) for _ in range(3)]
        half_points = [Mean(0, 4 * TOWERS), Mean(0, 4 * TOWERS)]
        with closing(contest.rounds([(0, 1), (1, 0)], repr(sprt) if sprt else None)) as rounds:
            for first, second in rounds:
                halves = np.column_stack([first["score"], 2 - second["score"]])
                pairs += np.bincount(halves.sum(axis=1), minlength=len(pairs))
                for side in (0, 1):
                    by_seat[side].add(halves[:, side])
                    half_points[side].add(first["half_points"][:, side] + second["half_points"][:, 1 - side])
                for result, mean in enumerate(results):
                    mean.add((halves == result).sum(axis=1))
                if pairs.sum() <= KEPT_DEALS:
                    kept.append(halves)
                if sprt and sprt.verdict(pairs.tolist()) != "undecided":
                    break
        super().__init__(contest, int(pairs.sum()))
        #: How many deals gave a mean score of 0, 1/4, 1/2, 3/4 and 1.
        self.pair_counts: list[int] = pairs.tolist()
        self.mean, self.elo = pair_score(self.pair_counts), pair_elo(self.pair_counts)
        self.superiority = superiority(self.pair_counts)
        #: Shares of the games, and their numbers.
        self.losses, self.draws, self.wins = (mean.estimate().scaled(1 / 2) for mean in results)
        self.lost, self.drawn, self.won = (mean.total for mean in results)
        self.by_seat = [mean.estimate().scaled(1 / 2) for mean in by_seat]
        #: By bot, per game.
        self.tower_points = [mean.estimate().scaled(1 / 4) for mean in half_points]
        self.sprt, self.verdict = sprt, sprt.verdict(self.pair_counts) if sprt else None
        self.per_deal = np.concatenate(kept) / 2 if self.deals <= KEPT_DEALS else None

    def sheets(self) -> list[Sheet]:
        def shares(*estimates: Estimate) -> list[str]:
            return [format(estimate, ".1%") for estimate in estimates]

        def other(share: Estimate) -> Estimate:
            return Estimate(1 - share.value, 1 - share.high, 1 - share.low)

        rows = [
            ["score", *shares(self.mean, other(self.mean))],
            ["Elo", f"{self.elo:+z.1f}", f"{self.elo.scaled(-1):+z.1f}"],
            [f"wins ({self.won:,} : {self.lost:,})", *shares(self.wins, self.losses)],
            [f"draws ({self.drawn:,})", *shares(self.draws, self.draws)],
            [f"losses ({self.lost:,} : {self.won:,})", *shares(self.losses, self.wins)],
            *([f"score in seat {seat}", *shares(self.by_seat[seat], other(self.by_seat[1 - seat]))] for seat in (0, 1)),
            ["tower points", *(f"{points:.2f}" for points in self.tower_points)],
            ["time per move", *map(duration, self.seconds_per_move)],
        ]
        return [Sheet(["", *self.names], rows)]

    def notes(self) -> list[str]:
        notes = ["Each deal was played from both seats. In brackets: 95% intervals."]
        if not self.sprt:
            return [*notes, f"Likelihood that {self.names[0]} is the stronger: {self.superiority:.1%}."]
        ratio, (low, high) = self.sprt.log_likelihood_ratio(self.pair_counts), self.sprt.bounds
        return [
            *notes,
            f"Sequential test of {self.sprt.elo1:+g} Elo against {self.sprt.elo0:+g}: {str(self.verdict).upper()} "
            f"(log-likelihood ratio {ratio:.2f}, bounds {low:.2f} and {high:.2f}).",
            "Stopping early biases the figures: publish those of a match of fixed length.",
        ]

    def _figures(self) -> dict[str, Any]:
        test = self.sprt and asdict(self.sprt) | {
            "verdict": self.verdict,
            "log_likelihood_ratio": self.sprt.log_likelihood_ratio(self.pair_counts),
            "bounds": list(self.sprt.bounds),
        }
        return super()._figures() | {
            "elo": self.elo.as_json(),
            "superiority": self.superiority,
            "wins": {"count": self.won} | self.wins.as_json(),
            "draws": {"count": self.drawn} | self.draws.as_json(),
            "losses": {"count": self.lost} | self.losses.as_json(),
            "pair_counts": self.pair_counts,
            "by_seat": [score.as_json() for score in self.by_seat],
            "tower_points": [points.as_json() for points in self.tower_points],
            "sprt": test,
        }


@dataclass(frozen=True)
class TriPeaksFigures:
    name: str
    score: Estimate
    #: The share of the boards.
    cleared: Estimate
    #: This bot's score less the first bot's, deal by deal; `None` for that one.
    difference: Estimate | None
    #: The mean score over the mean highest score, if that was asked for.
    share: Estimate | None
    seconds_per_move: Estimate


class TriPeaksMatch(Match):
    """`bots` has each one's figures, and `per_deal` a column for each."""

    def __init__(self, contest: Contest, highest: bool) -> None:
        bots, kept = range(len(contest.bots)), []
        lineups: list[tuple[int, ...]] = [(bot,) for bot in bots]
        if highest:
            lineups.append(SOLVER)
        most, reach = TRIPEAKS.most_score, TRIPEAKS.score_reach
        scores, differences = [Mean(0, most, reach) for _ in lineups], [Mean(-most, most, reach) for _ in bots]
        cleared, shares = [Mean(0, 1) for _ in bots], [Ratio() for _ in bots]
        for outcomes in contest.rounds(lineups):
            points = [outcome["score"] for outcome in outcomes]
            for mean, column in zip(scores, points, strict=True):
                mean.add(column)
            for bot in bots:
                cleared[bot].add(outcomes[bot]["cleared"])
                differences[bot].add(points[bot] - points[0])
                shares[bot].add(points[bot], points[-1])
            if scores[0].count <= KEPT_DEALS:
                kept.append(np.column_stack(points[: len(bots)]))
        super().__init__(contest, contest.deals.count)
        self.bots = [
            TriPeaksFigures(
                self.names[bot],
                scores[bot].estimate(),
                cleared[bot].estimate(),
                differences[bot].estimate() if bot else None,
                shares[bot].estimate(most=1) if highest else None,
                self.seconds_per_move[bot],
            )
            for bot in bots
        ]
        self.mean = self.bots[0].score
        #: The solver's mean score. It sees the hidden cards.
        self.highest = scores[-1].estimate() if highest else None
        self.per_deal = np.concatenate(kept, dtype=np.float64) if self.deals <= KEPT_DEALS else None

    def sheets(self) -> list[Sheet]:
        header = ["bot", "mean score", "cleared", f"less {self.names[0]}", "share of highest", "time per move"]
        rows = [
            [
                bot.name,
                f"{bot.score:.1f}",
                f"{bot.cleared:.1%}",
                f"{bot.difference:+z.1f}" if bot.difference else "",
                f"{bot.share:.1%}" if bot.share else "",
                duration(bot.seconds_per_move),
            ]
            for bot in self.bots
        ]
        if self.highest:
            rows.append(["solver (sees hidden cards)", f"{self.highest:.1f}", "", "", "", ""])
        used = [column for column in range(len(header)) if any(row[column] for row in rows)]
        header, *rows = ([row[column] for column in used] for row in (header, *rows))
        return [Sheet(header, rows)]

    def _figures(self) -> dict[str, Any]:
        bots = [
            {name: figure.as_json() if isinstance(figure, Estimate) else figure for name, figure in vars(bot).items()}
            for bot in self.bots
        ]
        highest = self.highest and self.highest.as_json() | {"sees_hidden_cards": True}
        return super()._figures() | {"bots": bots, "highest": highest}


class MatchOptions(Options, total=False):
    #: By default 1,000, or up to 1,000,000 in a sequential test.
    deals: int | None
    #: What the report calls the bots.
    names: Sequence[str] | None
    #: Tower poker: stop once this Elo difference is accepted or rejected. A number is tested against 0.
    sprt: Sprt | tuple[float, float] | float | None
    #: TriPeaks: also solve each deal for its highest score.
    highest: bool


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
    **options: Any,
) -> Match:
    """Play a match between any bots that `load` takes. `Options` and `MatchOptions` describe the keywords.

    A bot that raises, plays an illegal move or hangs forfeits that game, and a `ForfeitWarning` says so.
    """
    solitaire = game_spec(game).seats == 1
    if not solitaire and len(bots) != 2:
        raise ValueError(f"a tower poker match takes two bots, not {len(bots)}; a tournament takes more")
    if flag(highest, "highest") and not solitaire:
        raise ValueError("only TriPeaks has a highest score")
    if solitaire and sprt is not None:
        raise ValueError("the sequential test is for tower poker")
    if not isinstance(sprt, Sprt | None):
        sprt = Sprt(*sprt) if isinstance(sprt, Sequence) else Sprt(0, sprt)
    default_deals = DEFAULT_SPRT_DEALS if sprt else DEFAULT_DEALS
    contest = Contest(game, bots, names, default_deals if deals is None else deals, **options)
    result = TriPeaksMatch(contest, highest) if solitaire else TowerPokerMatch(contest, sprt)
    return result.conclude(contest.out)
