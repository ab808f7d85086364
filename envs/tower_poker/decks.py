"""Kernels for code that treats the deck's order as chance: choosing the next card, and finding the deck of a sample."""

from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DRAW, FIRST_PLACEMENT, SEATS, TOWERS
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit


@kernel
def put_on_top(game: State, card: int) -> None:
    """Swap a card of the hidden deck with its top card."""
    top = DECK_SIZE - game.hidden_left
    for place in range(top, DECK_SIZE):
        if game.deck[place] == card:
            game.deck[top], game.deck[place] = card, game.deck[top]


@kernel
def has_whole_history(state: State) -> bool:
    """False for a typed position in mid-game, whose earlier moves nobody knows."""
    unplaced, undrawn = 0, count_bits(state.cards) - SEATS * state.hand_size
    for tower in range(TOWERS):
        unplaced += state.height[0, tower] + state.height[1, tower]
    for move in range(state.moves):
        unplaced -= state.history[move] >= FIRST_PLACEMENT
        undrawn -= state.history[move] < FIRST_PLACEMENT
    return unplaced == 0 and undrawn == state.hidden_left + (state.face_up != NO_CARD)


@kernel
def restore_deck(game: State) -> None:
    """Give a sample with a sampled past, and a whole history, a deck from which its moves lead to its position."""
    first, arrived, seat = rules.first_place(game), 0, 0
    place = first + SEATS * game.hand_size
    game.deck[place] = _face_up_before(game, 0)
    for move in range(game.moves):
        if game.history[move] >= FIRST_PLACEMENT:
            seat = 1 - seat
            continue
        is_hidden = game.history[move] == DRAW
        card = game.drawn[seat, rules.draw_number(move)] if is_hidden else game.face_up_history[move]
        arrived |= 1 << card
        place += 1
        if place < DECK_SIZE:
            game.deck[place] = card if is_hidden else _face_up_before(game, move + 1)
    for seat in range(SEATS):
        owned = game.hand[seat]
        for tower in range(TOWERS):
            owned |= game.side[seat, tower]
        for index, card in enumerate(each_bit(owned & game.cards & ~arrived)):
            game.deck[first + seat * game.hand_size + index] = card


@kernel
def _face_up_before(game: State, move: int) -> int:
    return game.face_up_history[move] if move < game.moves else game.face_up


@kernel
def complete_deck(game: State) -> None:
    """`restore_deck`, if the game is a sample that can have one."""
    if game.deck[rules.first_place(game)] == NO_CARD and has_whole_history(game):
        restore_deck(game)
