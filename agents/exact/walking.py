"""The kernels that walk a whole game's tree, estimate its size, and find their way back to a position in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.exact import paths
from peaktower.agents.exact.paths import Memory, Moves
from peaktower.agents.kernel_types import Struct, Structs, record_dtype
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tower_poker import rules
from peaktower.evaluators.cards import NO_CARD
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_present, copy_record, count_bits, lowest_bit
from peaktower.evaluators.keys import below, fold, nth_bit, random_bit

#: An information state with a choice. Each of its moves ends a sequence, and those are numbered from `first`.
INFOSTATE = record_dtype(
    key=np.int64,
    trail=np.int64,  # the branches that lead to it from its deal, as the digits of one number
    deal=np.int32,
    parent=np.int32,  # the seat's sequence that leads to it
    first=np.int32,
    count=np.int8,
    seat=np.int8,
    moves=np.int8,
)
#: Seat 0's return times the chance of the cards, where each seat has played its sequence.
PAYOFF = record_dtype(weight=np.float64, sequence=(np.int32, rules.SEATS))
#: What the walk keeps at each depth.
LEVEL = record_dtype(chance=np.float64, trail=np.int64, radix=np.int64, sequence=(np.int32, rules.SEATS))
COUNTS = record_dtype(infostates=np.int64, sequences=np.int64, payoffs=np.int64, endings=np.int64, deal=np.int64)


class Tables(NamedTuple):
    """What the walk fills in."""

    infostates: Structs
    #: By sequence, the code of its last move. The first two sequences are the seats' empty ones.
    codes: NDArray[np.int32]
    payoffs: Structs
    #: A hash table of 1 + each information state's number.
    slots: NDArray[np.int32]
    counts: Structs


class Stack(NamedTuple):
    games: States
    memories: Structs
    moves: Structs
    levels: Structs


def new_stack() -> Stack:
    return Stack(*(np.zeros(rules.MAX_MOVES + 1, kind) for kind in (rules.STATE, paths.MEMORY, paths.MOVES, LEVEL)))


@kernel
def walk_deals(deals: States, chances: NDArray[np.float64], symmetric: bool, tables: Tables, stack: Stack) -> bool:
    """Returns false if the tables ran out of room."""
    counts, level = tables.counts[0], stack.levels[0]
    counts.sequences = rules.SEATS
    for deal in range(len(deals)):
        copy_record(stack.games[0], deals[deal])
        paths.begin(stack.games[0], stack.memories[0], symmetric)
        counts.deal, level.chance, level.trail, level.radix = deal, chances[deal], 0, 1
        level.sequence[0], level.sequence[1] = 0, 1
        if not _walk(tables, stack, 0):
            return False
    return True


@kernel
def _walk(tables: Tables, stack: Stack, depth: int) -> bool:
    game, memory, moves, level = stack.games[depth], stack.memories[depth], stack.moves[depth], stack.levels[depth]
    if game.over:
        return _add_ending(tables, level, 2 * rules.result(game, 0) - 1)
    paths.list_moves(game, memory, moves)
    first = _first_sequence(tables, game, memory, moves, level) if moves.count > 1 else 0
    if first < 0:
        return False
    cards, below_here = paths.cards_to_come(game), stack.levels[depth + 1]
    outcomes = max(count_bits(cards), 1)
    for move in range(moves.count):
        for outcome in range(outcomes):
            card = nth_bit(cards, outcome) if cards else NO_CARD
            alike = paths.cards_like(memory, cards, card) if cards else 0
            if cards and card != lowest_bit(alike):
                continue
            copy_record(below_here, level)
            below_here.chance *= max(count_bits(alike), 1) / outcomes
            below_here.trail += level.radix * (move * outcomes + outcome)
            below_here.radix *= moves.count * outcomes
            if moves.count > 1:
                below_here.sequence[game.to_move] = first + move
            copy_present(stack.games[depth + 1], game)
            copy_record(stack.memories[depth + 1], memory)
            paths.advance(stack.games[depth + 1], stack.memories[depth + 1], moves.action[move], card)
            if not _walk(tables, stack, depth + 1):
                return False
    return True


@kernel
def _first_sequence(tables: Tables, game: State, memory: Memory, moves: Moves, level: Struct) -> int:
    """That of the mover's information state, which is added if it is new. -1 if there is no room for it."""
    key, counts, wrap = memory.key[game.to_move], tables.counts[0], len(tables.slots) - 1
    slot = key & wrap
    while tables.slots[slot]:
        if tables.infostates[tables.slots[slot] - 1].key == key:
            return tables.infostates[tables.slots[slot] - 1].first
        slot = (slot + 1) & wrap
    first = counts.sequences
    if counts.infostates == len(tables.infostates) or first + moves.count > len(tables.codes):
        return -1
    new = tables.infostates[counts.infostates]
    new.key, new.trail, new.deal, new.parent = key, level.trail, counts.deal, level.sequence[game.to_move]
    new.first, new.count, new.seat, new.moves = first, moves.count, game.to_move, game.moves
    for move in range(moves.count):
        tables.codes[first + move] = moves.code[move]
    counts.infostates += 1
    counts.sequences += moves.count
    tables.slots[slot] = counts.infostates
    return first


@kernel
def _add_ending(tables: Tables, level: Struct, first_seats_return: float) -> bool:
    counts = tables.counts[0]
    counts.endings += 1
    if first_seats_return == 0:
        return True
    # Endings that differ only by chance after both seats' last choices follow one another, and are added up.
    last = tables.payoffs[max(counts.payoffs - 1, 0)]
    if counts.payoffs == 0 or last.sequence[0] != level.sequence[0] or last.sequence[1] != level.sequence[1]:
        if counts.payoffs == len(tables.payoffs):
            return False
        last = tables.payoffs[counts.payoffs]
        last.weight, last.sequence[0], last.sequence[1] = 0, level.sequence[0], level.sequence[1]
        counts.payoffs += 1
    last.weight += level.chance * first_seats_return
    return True


@kernel
def branching(game: State, symmetric: bool, key: int, stack: Stack) -> float:
    """Play the game out at random, and return 1 / the chance of that path, whose mean is the number of endings.

    That is Knuth's estimate of the size of a tree (1975).
    """
    memory, moves, paths_like_it = stack.memories[0], stack.moves[0], 1.0
    paths.begin(game, memory, symmetric)
    while not game.over:
        paths.list_moves(game, memory, moves)
        paths_like_it *= moves.count
        cards, card = paths.cards_to_come(game), NO_CARD
        if cards:
            card = random_bit(fold(key, game.moves), cards)
            paths_like_it *= count_bits(cards) / count_bits(paths.cards_like(memory, cards, card))
        paths.advance(game, memory, moves.action[below(fold(~key, game.moves), moves.count)], card)
    return paths_like_it


@kernel
def fill_views(deals: States, infostates: Structs, numbers: Integers, views: States, stack: Stack) -> None:
    """The mover's view at each of these information states of a tree that uses no symmetry."""
    memory, moves = stack.memories[0], stack.moves[0]
    for row, number in enumerate(numbers):
        game, trail = views[row], infostates[number].trail
        copy_record(game, deals[infostates[number].deal])
        while game.moves < infostates[number].moves:
            paths.list_moves(game, memory, moves)
            cards = paths.cards_to_come(game)
            outcomes = max(count_bits(cards), 1)
            trail, branch = divmod(trail, moves.count * outcomes)
            move, outcome = divmod(branch, outcomes)
            paths.advance(game, memory, moves.action[move], nth_bit(cards, outcome) if cards else NO_CARD)
        rules.hide(game, game.to_move)
