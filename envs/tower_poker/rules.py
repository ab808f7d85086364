"""The rules of tower poker, compiled. Hands and sides are card masks.

Action 0 draws the top hidden card, 1 takes the face-up card, and `2 + 5 * card + tower` places a card,
where card 52 is the mover's joker of any colour.
"""

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.state import UNHIDDEN, State, state_dtype
from peaktower.evaluators.cards import BLACK_JOKER, DECK_SIZE, NO_CARD, RED_JOKER, WILD_JOKER
from peaktower.evaluators.cards.sides import side_strength
from peaktower.evaluators.cards.strength import UNFINISHED
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit
from peaktower.evaluators.keys import below, fold, random_bit, shuffle_into

SEATS = 2
_ALL_SEATS = (1 << SEATS) - 1
#: Those of the full game, and the most that a variant can have.
TOWERS = SIDE_SIZE = 5
DEFAULT_HAND_SIZE, MAX_HAND_SIZE = 5, 7
MAX_TURNS = SEATS * TOWERS * SIDE_SIZE
MAX_MOVES = 2 * MAX_TURNS
#: In the full game, a lead that can no longer be tied.
WINNING_HALF_POINTS = TOWERS + 1

DRAW, TAKE, FIRST_PLACEMENT = 0, 1, 2
JOKER = DECK_SIZE
ACTIONS = FIRST_PLACEMENT + TOWERS * (JOKER + 1)
#: Each card of the largest hand, the one drawn and the joker, on each tower.
MOST_LEGAL = TOWERS * (MAX_HAND_SIZE + 2)

MODES = ("classic", "wild", "split", "random")
CLASSIC, WILD, SPLIT, RANDOM = range(len(MODES))

STATE = state_dtype(
    MAX_MOVES,
    ("cards", np.int64),  # a setting: the variant's deck, which fills the end of `deck`
    ("hand", np.int64, SEATS),  # in a view, as far as the viewer knows it
    ("known", np.int64, SEATS),  # the part of each hand that was taken face up or lies open
    ("side", np.int64, (SEATS, TOWERS)),  # a placed joker has its colour's bit
    ("strength", np.int16, (SEATS, TOWERS)),  # UNFINISHED until the side is full
    ("height", np.int8, (SEATS, TOWERS)),
    ("open_towers", np.int8, SEATS),  # a bit for each side that has room
    ("hand_count", np.int8, SEATS),
    ("half_points", np.int8, SEATS),
    ("joker", np.int8, SEATS),  # its card number, or NO_CARD
    ("in_reserve", np.int8, SEATS),  # 1 or 0; numba has no arrays of bool in a record
    ("face_up", np.int8),  # NO_CARD once the draws are over
    ("hidden_left", np.int8),  # the hidden deck is the last so many cards of `deck`
    ("placing", np.bool_),
    # Settings.
    ("mode", np.int8),
    ("hand_size", np.int8),
    ("full_board", np.bool_),  # play on after the winner is certain
    ("towers", np.int8),
    ("side_size", np.int8),
    ("open_hands", np.int8),  # a bit for each seat
    past=[
        ("face_up_history", np.int8, MAX_MOVES),  # the card that lay face up before each move
        ("drawn", np.int8, (SEATS, MAX_TURNS // SEATS)),  # by `draw_number`, each card drawn hidden, if it is known
    ],
)


@kernel
def placement(card: int, tower: int) -> int:
    return FIRST_PLACEMENT + TOWERS * card + tower


@kernel
def card_and_tower(action: int) -> tuple[int, int]:
    number, towers = np.uint64(action - FIRST_PLACEMENT), np.uint64(TOWERS)
    return int64(number // towers), int64(number % towers)


@kernel
def first_place(state: State) -> int:
    """Where the variant's cards begin in `deck`."""
    return DECK_SIZE - count_bits(state.cards)


@kernel
def is_open(state: State, seat: int) -> bool:
    return (state.open_hands >> seat) & 1 == 1


@kernel
def draw_number(move: int) -> int:
    """How many turns a seat has had before its draw at this move. A round is two draws and two placements."""
    return move >> 2


@kernel
def deal(state: State, key: int) -> None:
    state.deck[:] = NO_CARD
    shuffle_into(state.deck, first_place(state), state.cards, key)
    for seat in range(SEATS):
        if state.mode == CLASSIC or state.mode == WILD:
            state.joker[seat] = WILD_JOKER if state.mode == WILD else NO_CARD
        elif state.mode == SPLIT and seat == 1:
            state.joker[seat] = BLACK_JOKER if state.joker[0] == RED_JOKER else RED_JOKER
        else:
            state.joker[seat] = BLACK_JOKER if below(fold(key, DECK_SIZE + seat), 2) else RED_JOKER
    start(state)


@kernel
def start(state: State) -> None:
    next_place = first_place(state)
    for seat in range(SEATS):
        state.hand[seat] = state.half_points[seat] = 0
        for _ in range(state.hand_size):
            state.hand[seat] |= 1 << state.deck[next_place]
            next_place += 1
        state.known[seat] = state.hand[seat] if is_open(state, seat) else 0
        state.drawn[seat][:] = NO_CARD
        state.hand_count[seat] = state.hand_size
        state.in_reserve[seat] = state.joker[seat] != NO_CARD
        state.open_towers[seat] = (1 << state.towers) - 1
        for tower in range(TOWERS):
            state.side[seat, tower] = state.height[seat, tower] = 0
            state.strength[seat, tower] = UNFINISHED
    state.face_up = state.deck[next_place]
    state.hidden_left = DECK_SIZE - next_place - 1
    state.moves = state.to_move = 0
    state.placing, state.over, state.viewer = False, False, UNHIDDEN
    for move in range(MAX_MOVES):
        state.history[move] = state.face_up_history[move] = 0


@kernel
def can_move(state: State) -> bool:
    """False for all views but the mover's, whose legal actions would give the hand away."""
    return not state.over and (state.viewer == UNHIDDEN or state.viewer == state.to_move)


@kernel
def placeable_cards(state: State) -> int:
    """The mover's hand, and bit `JOKER` for a joker in reserve."""
    return state.hand[state.to_move] | (state.in_reserve[state.to_move] << JOKER)


@kernel
def draw_bits(state: State) -> int:
    """A bit for each legal way to draw. The last face-up card must be taken."""
    return (1 << TAKE) | ((state.hidden_left > 0) << DRAW)


@kernel
def is_legal(state: State, action: int) -> bool:
    if not can_move(state) or not 0 <= action < ACTIONS or state.placing != (action >= FIRST_PLACEMENT):
        return False
    if not state.placing:
        return ((draw_bits(state) >> action) & 1) == 1
    card, tower = card_and_tower(action)
    is_held, has_room = (placeable_cards(state) >> card) & 1, (state.open_towers[state.to_move] >> tower) & 1
    return (is_held & has_room) == 1


@kernel
def fill_mask(state: State, mask: NDArray[np.int8]) -> None:
    if not can_move(state):
        return
    if not state.placing:
        for action in range(FIRST_PLACEMENT):
            mask[action] = (draw_bits(state) >> action) & 1
        return
    towers = state.open_towers[state.to_move]
    for card in each_bit(placeable_cards(state)):
        for tower in range(TOWERS):
            mask[placement(card, tower)] = (towers >> tower) & 1


@kernel
def list_actions(state: State, actions: NDArray[np.int16]) -> int:
    count = np.uint64(0)
    if state.placing:
        towers = state.open_towers[state.to_move]
        for card in each_bit(placeable_cards(state)):
            for tower in range(TOWERS):
                actions[count] = placement(card, tower)
                count += np.uint64((towers >> tower) & 1)
    else:
        for action in each_bit(draw_bits(state)):
            actions[count] = action
            count += np.uint64(1)
    return int64(count)


@kernel(forceinline=True)
def random_action(state: State, key: int) -> int:
    if not state.placing:
        return random_bit(key, draw_bits(state))
    towers = int64(state.open_towers[state.to_move])
    return placement(random_bit(key, placeable_cards(state)), random_bit(fold(key, 0), towers))


@kernel(forceinline=True)
def play(state: State, action: int) -> None:
    state.history[state.moves] = action
    state.face_up_history[state.moves] = state.face_up
    state.moves += 1
    if action >= FIRST_PLACEMENT:
        card, tower = card_and_tower(action)
        place(state, card, tower)
    else:
        draw(state, action == TAKE)


@kernel
def draw(state: State, takes_face_up: bool) -> None:
    seat, top = state.to_move, NO_CARD
    if state.hidden_left:
        top = state.deck[DECK_SIZE - state.hidden_left]
        state.hidden_left -= 1
    card = state.face_up if takes_face_up else top
    state.hand[seat] |= 1 << card
    state.hand_count[seat] += 1
    state.known[seat] |= (takes_face_up | is_open(state, seat)) << card
    state.drawn[seat, draw_number(state.moves - 1)] = NO_CARD if takes_face_up else card
    state.face_up += top - card  # the top card replaces one that was taken, with no branch to mispredict
    state.placing = True


@kernel
def place(state: State, card: int, tower: int) -> None:
    """Place a card and pass the turn. It needs no hidden card, so it works on the mover's view too."""
    seat = state.to_move
    if card == JOKER:
        card = state.joker[seat]
        state.in_reserve[seat] = 0
    else:
        state.hand[seat] &= ~(1 << card)
        state.known[seat] &= ~(1 << card)
        state.hand_count[seat] -= 1
    state.side[seat, tower] |= 1 << card
    state.height[seat, tower] += 1
    if state.height[seat, tower] == state.side_size:
        finish_side(state, seat, tower)
    state.to_move = 1 - seat
    state.placing = state.face_up == NO_CARD


@kernel
def finish_side(state: State, seat: int, tower: int) -> None:
    state.strength[seat, tower] = side_strength(state.side[seat, tower], state.cards)
    state.open_towers[seat] &= ~(1 << tower)
    for player in range(SEATS):
        state.half_points[player] += tower_half_points(state, player, tower)
    # With more than half of all the points, the lead is larger than the number of undecided towers.
    unbeatable = max(state.half_points[0], state.half_points[1]) > state.towers
    state.over = (state.open_towers[0] | state.open_towers[1]) == 0 or (unbeatable and not state.full_board)


@kernel
def tower_half_points(state: State, seat: int, tower: int) -> int:
    """2 for a tower won, 1 for a tie, and 0 for one lost or undecided."""
    ours, theirs = state.strength[seat, tower], state.strength[1 - seat, tower]
    return 0 if ours == UNFINISHED or theirs == UNFINISHED else (ours > theirs) + (ours >= theirs)


@kernel
def result(state: State, seat: int) -> float:
    """1, 0.5 or 0 for a seat that won, drew or lost a finished game."""
    return 0.5 + 0.5 * np.sign(state.half_points[seat] - state.half_points[1 - seat])


@kernel
def unseen_cards(view: State) -> int:
    seen = view.hand[0] | view.hand[1] | (0 if view.face_up == NO_CARD else 1 << view.face_up)
    for tower in range(TOWERS):
        seen |= view.side[0, tower] | view.side[1, tower]
    return view.cards & ~seen


@kernel
def chance_seen(state: State, seat: int) -> int:
    """A number that differs between two games with the same moves if chance has shown the seat other cards."""
    return state.hand[seat] | state.known[1 - seat] | ((state.face_up + 1) << DECK_SIZE)


@kernel
def hide(state: State, seat: int) -> None:
    state.deck[:] = NO_CARD
    shown = state.open_hands | (1 << seat if seat >= 0 else 0)
    for player in each_bit(_ALL_SEATS & ~shown):
        state.hand[player] = state.known[player]
        state.drawn[player][:] = NO_CARD
    state.viewer = seat


@kernel
def sample(state: State, key: int) -> None:
    unseen = unseen_cards(state)
    # The unseen cards fill the deck's end. Those ahead of the hidden deck go to the hands.
    next_card = DECK_SIZE - count_bits(unseen)
    shuffle_into(state.deck, next_card, unseen, key)
    for seat in range(SEATS):
        for _ in range(state.hand_count[seat] - count_bits(state.hand[seat])):
            state.hand[seat] |= 1 << state.deck[next_card]
            state.deck[next_card] = NO_CARD
            next_card += 1
    state.viewer = UNHIDDEN


@kernel
def sample_past(state: State, key: int) -> None:
    """Choose when each unknown hidden draw's card came, uniformly among the orders that fit the moves."""
    taken = state.known[0] | state.known[1]
    for move in range(state.moves):
        taken |= (state.history[move] == TAKE) << max(state.face_up_history[move], 0)
    for seat in range(SEATS):
        # Going back in time, a placed card returns to the hand, and a draw takes one out of it.
        held, mover = state.hand[seat] & ~taken, int64(state.to_move)
        for move in range(state.moves - 1, -1, -1):
            action = state.history[move]
            if action >= FIRST_PLACEMENT:
                mover = 1 - mover
                held |= ((mover == seat) << card_and_tower(action)[0]) & state.cards & ~taken
            elif mover == seat and action == DRAW:
                if state.drawn[seat, draw_number(move)] != NO_CARD:  # a view knows all of a seat's draws or none
                    break
                state.drawn[seat, draw_number(move)] = card = random_bit(fold(key, -1 - move), held)
                held ^= 1 << card
