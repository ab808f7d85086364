"""A small game in sequence form, and what can be computed on it exactly.

A sequence is a seat's own moves up to some point. A policy gives each sequence the chance of its last move, and a plan
gives it the chance of all its moves. A seat's expected return is then a sum over the payoffs of both seats' plans.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from peaktower.agents.exact import paths, walking
from peaktower.agents.kernel_types import Doubles, Structs
from peaktower.envs.arrays import Games, Views
from peaktower.envs.games import TOWER_POKER
from peaktower.envs.state import Integers
from peaktower.envs.tower_poker.game import JOKER_PAIRS, TowerPoker, TowerPokerView
from peaktower.envs.tower_poker.rules import SEATS, STATE
from peaktower.evaluators.cards import JOKERS, NO_CARD, RANKS
from peaktower.evaluators.compiling import kernel

#: A tree this large takes about 3 GB.
MAX_ENDINGS = 60_000_000
_PROBES = 256


class TooLargeError(ValueError):
    """A game whose tree would not fit in memory."""


def estimated_endings(*, symmetric: bool = False, **settings: Any) -> float:
    """Roughly how many ways a game can go, from random playouts. It takes milliseconds at any size."""
    games, stack = Games.deal(TowerPoker.name, _PROBES, seed=0, **settings), walking.new_stack()
    dealing = _Dealing(TOWER_POKER.new(**settings), symmetric)
    return sum(
        walking.branching(game.state, symmetric, probe, stack) / dealing.chance_of(games[probe].deck)
        for probe, game in enumerate(games)
    ) / len(games)


class GameTree:
    """Every information state and payoff of tower poker with these settings.

    Raises:
        TooLargeError: It has over 60,000,000 endings.
    """

    def __init__(self, *, symmetric: bool, **settings: Any) -> None:
        self.settings, self.symmetric = TOWER_POKER.settings(**settings), symmetric
        blank = TOWER_POKER.new(**self.settings)
        if (endings := estimated_endings(symmetric=symmetric, **self.settings)) > MAX_ENDINGS:
            raise TooLargeError(
                f"tower poker ({blank.variant}, {self.settings['mode']} mode) is too large for an exact answer: it has "  # type: ignore[attr-defined]
                f"about {endings:.1e} endings{' after symmetries' * symmetric}, and the limit is {MAX_ENDINGS:.0e}"
            )
        self._deals, chances = _Dealing(blank, symmetric).all()
        # Room that is never touched costs nothing, and the estimate is seldom so far off that it must be doubled.
        room = 1 << int(endings).bit_length()
        while not walking.walk_deals(self._deals, chances, symmetric, tables := _tables(room), walking.new_stack()):
            room *= 2
        counts = tables.counts[0]
        #: Those at which the mover has a choice. Each comes after the one that leads to it.
        self.infostates = tables.infostates[: counts["infostates"]]
        self.codes, self.payoffs = tables.codes[: counts["sequences"]], tables.payoffs[: counts["payoffs"]]
        self.endings = int(counts["endings"])

    def views(self, numbers: Integers) -> Views:
        """Those of the information states with these numbers, in a tree without symmetries."""
        states = np.empty(len(numbers), STATE)
        walking.fill_views(self._deals, self.infostates, numbers, states, walking.new_stack())
        return Views(TowerPokerView, states, np.arange(len(numbers)))

    def best_responses(self, plan: Doubles) -> tuple[Doubles, Doubles]:
        """Each seat's highest return against the other's part of the plan, and the policy that gets it."""
        values, policy = np.zeros((2, len(plan)))
        for seat in range(SEATS):
            add_payoffs(self.payoffs, plan, seat, values)
        _choose_best(self.infostates, values, policy)
        return values[:SEATS].copy(), policy

    def value(self, plan: Doubles) -> float:
        """Seat 0's expected return when both seats follow the plan."""
        values = np.zeros(len(plan))
        add_payoffs(self.payoffs, plan, 0, values)
        return float(values @ plan)


def _tables(room: int) -> walking.Tables:
    return walking.Tables(
        np.empty(room * 3 // 4, walking.INFOSTATE),
        np.empty(3 * room, np.int32),
        np.empty(room, walking.PAYOFF),
        np.zeros(room, np.int32),
        np.zeros(1, walking.COUNTS),
    )


@kernel
def add_payoffs(payoffs: Structs, plan: Doubles, seat: int, values: Doubles) -> None:
    """Add to each of a seat's sequences what it earns in the games that end before the seat chooses again."""
    sign = -1.0 if seat else 1.0
    for payoff in payoffs:
        values[payoff.sequence[seat]] += sign * payoff.weight * plan[payoff.sequence[1 - seat]]


@kernel
def _choose_best(infostates: Structs, values: Doubles, policy: Doubles) -> None:
    for number in range(len(infostates) - 1, -1, -1):
        infostate = infostates[number]
        best = infostate.first
        for sequence in range(infostate.first + 1, infostate.first + infostate.count):
            best = sequence if values[sequence] > values[best] else best
        values[infostate.parent] += values[best]
        policy[best] = 1


class _Dealing:
    """The distinct deals of a game: both hands, the face-up card and the jokers."""

    def __init__(self, blank: Any, symmetric: bool) -> None:
        self.blank, self.by_rank = blank, paths.ignores_suits(blank.state, symmetric)
        self.parts = (blank.variant.hand_size,) * SEATS + (1,)
        self.jokers = JOKER_PAIRS[blank.mode][: 1 if self.by_rank else None]

    def all(self) -> tuple[Structs, Doubles]:
        """Their states, and their chances."""
        decks = list(self._decks(sorted(self.blank.deck), self.parts))
        games = Games.deal(TowerPoker.name, decks=np.array(decks * len(self.jokers)), seed=0, **self.blank.settings)
        numbers = [[JOKERS.get(colour or "", NO_CARD) for colour in pair] for pair in self.jokers]
        games.states["joker"] = np.repeat(numbers, len(decks), axis=0)
        return games.states, np.tile([self.chance_of(deck) for deck in decks], len(self.jokers))

    def chance_of(self, deck: list[int]) -> float:
        chance, left, start = 1 / len(self.jokers), Counter(map(self._kind, deck)), 0
        for size in self.parts:
            part = Counter(map(self._kind, deck[start : start + size]))
            chance *= math.prod(math.comb(left[kind], part[kind]) for kind in part) / math.comb(left.total(), size)
            left, start = left - part, start + size
        return chance

    def _decks(self, cards: list[int], parts: tuple[int, ...]) -> Iterator[list[int]]:
        if not parts:
            yield cards
            return
        distinct = {tuple(sorted(map(self._kind, part))): part for part in itertools.combinations(cards, parts[0])}
        for part in distinct.values():
            for rest in self._decks([card for card in cards if card not in part], parts[1:]):
                yield [*part, *rest]

    def _kind(self, card: int) -> int:
        return card % RANKS if self.by_rank else card
