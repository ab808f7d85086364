"""The costliest moves of a recorded game and the luck of its cards, judged on what a player could see."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from peaktower.agents.advice import Advice
from peaktower.agents.advice.hints import explain, load_adviser, rate, require_full_board
from peaktower.agents.advice.phrases import counted, spelt
from peaktower.agents.games import bots_of
from peaktower.agents.judging.costs import costs_of
from peaktower.agents.judging.luck import shipped_luck
from peaktower.agents.judging.outcomes import deals_of, moves_of
from peaktower.agents.loading import label
from peaktower.agents.networks.value import Ratings
from peaktower.envs.arrays import Games
from peaktower.envs.bots import new_games
from peaktower.envs.games import game_spec
from peaktower.envs.records import Record
from peaktower.evaluators.checks import whole_number

#: How many mistakes a review lists unless it is told otherwise.
LISTED = 5


@dataclass(frozen=True)
class Mistake:
    """A move that was played, beside the one that the adviser prefers."""

    #: The move's place in `Record.moves`, from 1. That list also holds the undos and the moves that they took back.
    move: int
    seat: int
    played: Advice
    #: Its reason compares it with the move that was played.
    best: Advice
    #: The move's number in the game as it finally stood, from 1.
    number: int

    @property
    def cost(self) -> float:
        """The value that was lost: points in TriPeaks, and a share of a win in tower poker."""
        return self.best.value - self.played.value


@dataclass(frozen=True)
class Account:
    """One seat's game in figures: points in TriPeaks, and shares of a win in tower poker."""

    game: str
    #: By the number of each of the seat's moves, from 1, its expected final score or result before that move. The
    #: real one follows, if the game was played to its end.
    values: dict[int, float]
    #: What the deal and the cards that its own moves showed gave it, beyond average cards.
    luck: float
    #: What all its moves cost against the adviser's.
    cost: float

    def summary(self) -> str:
        """The luck and the cost in a sentence."""
        is_solitaire = game_spec(self.game).seats == 1
        luck, cost = (round(figure * (1 if is_solitaire else 100)) for figure in (self.luck, self.cost))
        unit = ("point" if is_solitaire else "percentage point") + "s" * (abs(luck) != 1)
        gave = f"{abs(luck):,} {unit} {'more' if luck >= 0 else 'less'} than average ones"
        rest = "" if is_solitaire else "; the rest came from the opponent"
        return f"Your cards gave you {gave}, and your choices cost {f'{cost:,}' if cost else 'nothing'}{rest}."


@dataclass(frozen=True)
class Assessment:
    """How a game's moves compare with the adviser's. Moves that were taken back are not counted."""

    moves: int
    #: The moves for which there was more than one legal action.
    choices: int
    #: Those of them that were neither the adviser's move nor symmetric to it.
    departures: int
    #: Those of them that cost at least 2 points in TriPeaks or 0.005 in tower poker, the worst first.
    mistakes: tuple[Mistake, ...]
    _judged: "_JudgedGame" = field(repr=False, compare=False)

    @functools.cached_property
    def accounts(self) -> dict[int, Account]:
        """How the game went for each seat with an assessed move. None depends on a card that its seat did not see."""
        return {seat: self._judged.account(seat) for seat in np.unique(self._judged.seats).tolist()}

    def summary(self) -> str:
        """The counts in a sentence."""
        if not self.choices:
            return f"{'No move left a choice' if self.moves else 'No move was made'}, so there is nothing to review."
        if not self.departures:
            return "The adviser would have made the same choice at every move."
        differing = f"The adviser disagrees with {spelt(self.departures)} of {counted(self.choices, 'choice')}"
        if not self.mistakes:
            return f"{differing}, but none cost enough to matter."
        return f"{differing}, and {spelt(len(self.mistakes))} cost enough to matter."


class _JudgedGame:
    """The costs of a seat's moves, or of all. Reasons take far longer than costs, so they are found on demand."""

    def __init__(self, record: Record, seat: int | None, adviser: Any) -> None:
        if seat is not None:
            whole_number(seat, 0, len(record.players) - 1, "a seat")
        self._record, self._game, self._name = record, Games.of([record.final()]), label(adviser)
        require_full_board(self._game[0].view(0))
        self._bot, (before, actions, _) = load_adviser(record.game, adviser), moves_of(self._game)
        self._places = np.flatnonzero((before.to_move == seat) | (seat is None))
        self._before, self._actions, self._rated = before[self._places], actions[self._places], dict[int, Ratings]()
        self.views, self.seats = self._before.views(), self._before.to_move
        with new_games(self._bot, len(record.players)) as game_ids:
            self.views.game_ids = game_ids[self.seats]
            self._costs = costs_of(self._bot, self.views, self._actions, self._rated)

    def departures(self) -> int:
        def departs(row: int) -> bool:
            likeness = bots_of(self._record.game).reasons(self.views[row]).likeness
            return likeness(int(self._costs.best[row])) != likeness(int(self._actions[row]))

        return sum(map(departs, np.flatnonzero(self._costs.best != self._actions).tolist()))

    def mistakes(self) -> Iterator[Mistake]:
        """The worst first."""
        costs, least = self._costs, bots_of(self._record.game).smallest_cost
        for row in np.argsort(-costs.cost, kind="stable")[: np.count_nonzero(costs.cost >= least)].tolist():
            view, place = self.views[row], int(self._places[row])
            ratings = self._rated.get(row) or rate(view, self._bot, view.game_id)
            pair = [move for move in ratings.moves if move[0] in (costs.best[row], self._actions[row])]
            best, played = explain(view, self._bot, ratings._replace(moves=pair), self._name)
            # In a game that is decided already, the network's differences mean nothing.
            if not played.same_as and best.value - played.value >= least:
                yield Mistake(self._record.standing_moves()[place] + 1, view.to_move, played, best, place + 1)

    def account(self, seat: int) -> Account:
        game, own, deal = self._game, self.seats == seat, deals_of(self._game)
        values = dict(zip((self._places[own] + 1).tolist(), self._costs.value[own].tolist(), strict=True))
        if game.over[0]:
            earned = float(game.returns[0, seat])
            values[int(game.states["moves"][0]) + 1] = earned if game.returns.size == 1 else (earned + 1) / 2
        # Either seat's deal is valued as if it were to move first.
        if seat:
            for part in ("hand", "known", "joker"):
                deal.states[part] = deal.states[part][:, ::-1]
            deal.states["open_hands"] = deal.states["open_hands"] >> 1 | (deal.states["open_hands"] & 1) << 1
        measure = shipped_luck(self._record.game, "value-v2", as_seen=True)
        luck = measure.of_moves(self._before[own], self._actions[own]).sum() * (1 - 2 * seat)
        luck += measure.of_deals(deal, deal.views().digests)[0]
        return Account(self._record.game, values, float(luck), float(self._costs.cost[own].clip(min=0).sum()))


def assess(record: Record, *, seat: int | None = None, adviser: Any = "best") -> Assessment:
    """Compare each move of a game with the adviser's, on what its player could see. The arguments are `review`'s."""
    judged = _JudgedGame(record, seat, adviser)
    choices = int(np.count_nonzero(judged.views.action_mask.sum(axis=1) > 1))
    return Assessment(len(judged.views), choices, judged.departures(), tuple(judged.mistakes()), judged)


def review(record: Record, *, seat: int | None = None, adviser: Any = "best", limit: int = LISTED) -> list[Mistake]:
    """The costliest moves of a game, the worst first. Each is judged on what its player could see.

    Moves that were taken back do not count, nor do costs below 2 points in TriPeaks or 0.005 in tower poker.

    Args:
        record: The game.
        seat: The seat to review. By default, all.
        adviser: The bot that rates the moves, as for `hint`.
        limit: The most mistakes to return.

    Raises:
        ValueError: The seat or the limit is out of range, or the adviser cannot be loaded.
    """
    whole_number(limit, 0, len(record.moves) + 1000, "the limit")
    return list(islice(_JudgedGame(record, seat, adviser).mistakes(), limit))
