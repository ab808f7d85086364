"""One path through a game's tree: its branches, and a key for all that each seat has learned along it.

Keys are 64-bit hashes of the information states. With `symmetric`, two that differ only by a symmetry of the game get
one key, and only one of any moves or cards that a symmetry exchanges is a branch. Some equilibrium respects every
symmetry, so solving that smaller tree solves the game. There are two:

- Empty towers are all alike. So a tower is named by the move at which it got its first card.
- Where sides are too short for a flush, cards of one rank are alike. So a card is named by its rank and by the move at
  which it came to the hand. That keeps what the suit gave away: whether this is the card that was taken face up.
"""

import numpy as np

from peaktower.agents.kernel_types import Struct, has_bit, record_dtype
from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.decks import put_on_top
from peaktower.envs.tower_poker.rules import FIRST_PLACEMENT, JOKER, MAX_MOVES, MOST_LEGAL, SEATS, TAKE, TOWERS
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD, ONE_RANK, rank_of
from peaktower.evaluators.cards.ranking import HAND_SIZE
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import clear_record, each_bit
from peaktower.evaluators.keys import fold

#: What is kept beside the game's state along a path.
MEMORY = record_dtype(
    key=(np.int64, SEATS),
    arrival=(np.int8, JOKER + 1),  # by card, 1 + the move at which it came to a hand; 0 for a dealt one
    first_use=(np.int8, TOWERS),  # by tower, 1 + the move that placed its first card; 0 while it is empty
    symmetric=np.bool_,
    by_rank=np.bool_,
)
#: A position's distinct moves, in the order of their codes.
MOVES = record_dtype(count=np.int64, code=(np.int32, MOST_LEGAL), action=(np.int16, MOST_LEGAL))
Memory = Struct
Moves = Struct


@kernel
def ignores_suits(game: State, symmetric: bool) -> bool:
    return symmetric and game.side_size < HAND_SIZE


@kernel
def begin(game: State, memory: Memory, symmetric: bool) -> None:
    """For a game at its deal."""
    clear_record(memory)
    memory.symmetric, memory.by_rank = symmetric, ignores_suits(game, symmetric)
    for seat in range(SEATS):
        key = fold(seat, _kind(memory, game.face_up))
        for player in range(SEATS):
            # A sum, since a hand has no order.
            hand = 0 if memory.by_rank else game.joker[player]
            for card in each_bit(game.hand[player] if player == seat else game.known[player]):
                hand += fold(0, _kind(memory, card))
            key = fold(key, hand)
        memory.key[seat] = key


@kernel
def _kind(memory: Memory, card: int) -> int:
    return rank_of(card) if memory.by_rank and card != JOKER else card


@kernel
def code_of(game: State, memory: Memory, action: int, seat: int) -> int:
    """A number for the mover's action, which is the same for actions that the seat has no reason to tell apart."""
    if action < FIRST_PLACEMENT or not memory.symmetric:
        return action
    card, tower = rules.card_and_tower(action)
    is_known = seat == game.to_move or has_bit(game.known[game.to_move], card)
    named_card = _kind(memory, card) * (MAX_MOVES + 1) + (memory.arrival[card] if is_known else 0)
    return FIRST_PLACEMENT + named_card * (MAX_MOVES + 1) + memory.first_use[tower]


@kernel
def list_moves(game: State, memory: Memory, moves: Moves) -> None:
    moves.count = 0
    if not game.placing:
        for action in each_bit(rules.draw_bits(game)):
            _insert(moves, action, action)
        return
    for card in each_bit(rules.placeable_cards(game)):
        for tower in each_bit(game.open_towers[game.to_move]):
            action = rules.placement(card, tower)
            _insert(moves, action, code_of(game, memory, action, game.to_move))


@kernel
def _insert(moves: Moves, action: int, code: int) -> None:
    place = moves.count
    while place and moves.code[place - 1] > code:
        place -= 1
    if place and moves.code[place - 1] == code:
        return
    for later in range(moves.count, place, -1):
        moves.code[later], moves.action[later] = moves.code[later - 1], moves.action[later - 1]
    moves.code[place], moves.action[place] = code, action
    moves.count += 1


@kernel
def cards_to_come(game: State) -> int:
    """The mask of the cards that the next move may bring from the hidden deck. It is 0 if the move brings none."""
    if game.placing:
        return 0
    cards = 0
    for place in range(DECK_SIZE - game.hidden_left, DECK_SIZE):
        cards |= 1 << game.deck[place]
    return cards


@kernel
def cards_like(memory: Memory, cards: int, card: int) -> int:
    """Those of the cards that are one branch with this one."""
    return cards & (ONE_RANK << rank_of(card) if memory.by_rank else 1 << card)


@kernel
def advance(game: State, memory: Memory, action: int, card: int) -> None:
    """Play an action that brings this card from the hidden deck, or `NO_CARD`."""
    for seat in range(SEATS):
        memory.key[seat] = fold(memory.key[seat], code_of(game, memory, action, seat))
    if action < FIRST_PLACEMENT:
        memory.arrival[game.face_up if action == TAKE else card] = 1 + game.moves
        put_on_top(game, card)
    else:
        _, tower = rules.card_and_tower(action)
        memory.first_use[tower] = memory.first_use[tower] or 1 + game.moves
    rules.play(game, action)
    if card == NO_CARD:
        return
    for seat in range(SEATS):
        if card == game.face_up or has_bit(game.hand[seat] | game.known[1 - seat], card):
            memory.key[seat] = fold(memory.key[seat], _kind(memory, card))
