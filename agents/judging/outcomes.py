"""The moves of whole games as one array of positions, and all that chance could have shown at each."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from peaktower.agents.kernel_types import Doubles
from peaktower.envs.arrays import Games
from peaktower.envs.state import Integers, State, States
from peaktower.evaluators.cards import DECK_SIZE
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record

# So many outcomes are listed at a time, and so stay in the processor's cache.
_ROOM = 2048


class Moves(NamedTuple):
    """A row for each move of some games, game after game."""

    before: Games
    actions: Integers
    #: The row of its game.
    games: Integers


class Outcomes(NamedTuple):
    """A row for each position that a move could have led to. A move that shows no card has none."""

    after: Games
    #: The row of its move.
    moves: Integers
    #: 1 for the outcome that came, less the outcome's chance. So the weighted sum of any values is the surprise.
    weights: Doubles


def deals_of(games: Games) -> Games:
    """The games as they began."""
    deals = games.copy()
    deals.game_type.engine.start_rows(deals.states, np.arange(len(deals)))
    return deals


def moves_of(games: Games) -> Moves:
    counts, replayed = games.states["moves"].astype(np.int64), deals_of(games).states
    before, actions = np.empty(counts.sum(), games.states.dtype), np.empty(counts.sum(), np.int64)
    _unrolling(games.game_type.engine.rules)(replayed, games.states, before, actions)
    if replayed.tobytes() != games.states.tobytes():
        raise ValueError("the games must have been played from their deals, which a sampled or typed one was not")
    return Moves(Games(games.game_type, before), actions, np.repeat(np.arange(len(games)), counts))


def outcomes_of(chance: Any, before: Games, actions: Integers, *, as_seen: bool) -> Iterator[Outcomes]:
    """`chance` is a game's module of that name. The cards are the hidden ones, or all that the mover has not seen."""
    first = 0
    while first < len(before):
        after, moves, weights = np.empty(_ROOM, before.states.dtype), np.empty(_ROOM, np.int64), np.empty(_ROOM)
        first, count = _listing(chance)(before.states, actions, first, as_seen, after, moves, weights)
        if count:
            yield Outcomes(Games(before.game_type, after[:count]), moves[:count], weights[:count])


@kernel
def swap_into(game: State, place: int, card: int) -> None:
    """Put a card in that place of the deck, and the one that lay there in the card's."""
    for other in range(DECK_SIZE):
        if game.deck[other] == card:
            game.deck[other] = game.deck[place]
    game.deck[place] = card


@functools.cache
def _unrolling(rules: Any) -> Callable[..., None]:
    @kernel
    def unroll(deals: States, games: States, before: States, actions: Integers) -> None:
        count = 0
        for row in range(len(games)):
            for move in range(games[row].moves):
                copy_record(before[count], deals[row])
                actions[count] = games[row].history[move]
                if rules.is_legal(deals[row], actions[count]):
                    rules.play(deals[row], actions[count])
                count += 1

    return unroll


@functools.cache
def _listing(chance: Any) -> Callable[..., tuple[int, int]]:
    @kernel
    def list_outcomes(
        before: States, actions: Integers, move: int, as_seen: bool, after: States, moves: Integers, weights: Doubles
    ) -> tuple[int, int]:
        """From this move on, while there is room. Returns the next move, and the number of outcomes."""
        count = 0
        while move < len(before) and count + chance.MOST_OUTCOMES <= len(after):
            added = chance.fill_outcomes(before[move], actions[move], as_seen, after[count:], weights[count:])
            moves[count : count + added] = move
            move, count = move + 1, count + added
        return move, count

    return list_outcomes
