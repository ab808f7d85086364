"""The costliest moves of a recorded game and the luck of its cards, judged on what a player could see."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from peaktower.agents.advice import Advice
from peaktower.agents.advice.hints import explain, load_adviser, rate, require_full_board
from peaktower.agents.advice.phrases import counted, spelt
from peaktower.agents.games import bots_of
from peaktower.agents.judging.costs import Costs, costs_of
from peaktower.agents.judging.luck import shipped_luck
from peaktower.agents.judging.outcomes import deals_of, moves_of
from peaktower.agents.loading import label
from peaktower.agents.networks.value import Ratings
from peaktower.envs.arrays import Games
from peaktower.envs.bots import new_games
from peaktower.envs.games import game_spec
from peaktower.envs.records import Record
from peaktower.envs.state import Integers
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
        gave = f"gave you {luck:,} {unit}" if luck >= 0 else f"cost you {-luck:,} {unit}"
        return f"Against average cards, yours {gave}, and your choices cost {f'{cost:,}' if cost else 'none'}."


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
    _game: Games = field(repr=False, compare=False)
    #: The places of the moves in the game, the seats that made them, and what the adviser makes of them.
    _judged: tuple[Integers, Integers, Costs] = field(repr=False, compare=False)

    @functools.cached_property
    def accounts(self) -> dict[int, Account]:
        """How the game went for each seat with an assessed move. None depends on a card that its seat did not see."""
        return {seat: self._account(seat) for seat in np.unique(self._judged[1]).tolist()}

    def _account(self, seat: int) -> Account:
        places, seats, costs = self._judged
        own = seats == seat
        curve = dict(zip((places[own] + 1).tolist(), costs.value[own].tolist(), strict=True))
        if self._game.over[0]:
            earned = float(self._game.returns[0, seat])
            curve[int(self._game.states["moves"][0]) + 1] = earned if self._game.returns.size == 1 else (earned + 1) / 2
        cost = float(costs.cost[own].clip(min=0).sum())
        return Account(self._game.game_type.name, curve, _luck_seen(self._game, seat), cost)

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


def assess(record: Record, *, seat: int | None = None, adviser: Any = "best") -> Assessment:
    """Compare each move of a game with the adviser's, on what its player could see. The arguments are `review`'s."""
    if seat is not None:
        whole_number(seat, 0, len(record.players) - 1, "a seat")
    game = Games.of([record.final()])
    require_full_board(game[0].view(0))
    bot, (before, actions, _) = load_adviser(record.game, adviser), moves_of(game)
    places = np.flatnonzero((before.to_move == seat) | (seat is None))
    views, actions, seats = before[places].views(), actions[places], before.to_move[places]
    departures, rated, standing = [], dict[int, Ratings](), record.standing_moves()
    with new_games(bot, len(record.players)) as game_ids:
        views.game_ids = game_ids[seats]
        costs = costs_of(bot, views, actions, rated)
        for row in np.flatnonzero(costs.best != actions).tolist():
            ratings = rated.get(row) or rate(views[row], bot, int(views.game_ids[row]))
            pair = [move for move in ratings.moves if move[0] in (costs.best[row], actions[row])]
            best, played = explain(views[row], bot, ratings._replace(moves=pair), label(adviser))
            if not played.same_as:
                place = int(places[row])
                departures.append(Mistake(standing[place] + 1, int(seats[row]), played, best, place + 1))
    costly = [mistake for mistake in departures if mistake.cost >= bots_of(record.game).smallest_cost]
    choices, worst_first = int((views.action_mask.sum(axis=1) > 1).sum()), sorted(costly, key=lambda each: -each.cost)
    return Assessment(len(places), choices, len(departures), tuple(worst_first), game, (places, seats, costs))


def _luck_seen(game: Games, seat: int) -> float:
    measure, deal = shipped_luck(game.game_type.name, "value-v2", as_seen=True), deals_of(game)
    before, actions, _ = moves_of(game)
    own = before.to_move == seat
    luck = measure.of_moves(before[own], actions[own]).sum() * (1 - 2 * seat)
    # Either seat's deal is valued as if it were to move first.
    for part in ("hand", "known", "joker") if seat else ():
        deal.states[part] = deal.states[part][:, ::-1]
    return float(luck + measure.of_deals(deal, deal.views().digests)[0])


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
    return list(assess(record, seat=seat, adviser=adviser).mistakes[:limit])
