"""Tower poker views as flat arrays. An axis of two is the observer, then the opponent.

A spectator observes from seat 0's side, with only the known part of that hand.
"""

import functools
from typing import Any

from numpy.typing import NDArray

from peaktower.envs.layout import Block, Field, Layout, afterstates_block
from peaktower.envs.state import State, States
from peaktower.envs.tower_poker import rules, tokens
from peaktower.envs.tower_poker.rules import (
    FIRST_PLACEMENT,
    MAX_HAND_SIZE,
    MAX_MOVES,
    MAX_TURNS,
    MODES,
    SEATS,
    SIDE_SIZE,
    TOWERS,
)
from peaktower.evaluators.cards import (
    ACE,
    BLACK_JOKER,
    DECK_SIZE,
    FULL_DECK,
    NO_CARD,
    RANKS,
    RED_JOKER,
    SUITS,
    count_rank,
    ranks_held,
)
from peaktower.evaluators.cards.ranking import Category
from peaktower.evaluators.cards.sides import SIDE_CATEGORY
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import clear_record, count_bits, each_bit, mark_bits


@kernel
def _observer(view: State) -> int:
    return max(view.viewer, 0)


@kernel(forceinline=True)
def fill_position(view: State, out: Any) -> None:
    clear_record(out)
    observer = _observer(view)
    mark_bits(out.hand, DECK_SIZE, view.hand[observer], 1, 0)
    if view.face_up != NO_CARD:
        out.face_up[view.face_up] = 1
    for player in range(SEATS):
        seat = player ^ observer
        mark_bits(out.known[player], DECK_SIZE, view.known[seat], 1, 0)
        for tower in range(TOWERS):
            mark_bits(out.side[player, tower], DECK_SIZE, view.side[seat, tower], 1, 0)
            out.height[player, tower] = view.height[seat, tower]
        for tower in each_bit(view.open_towers[seat] ^ ((1 << view.towers) - 1)):
            out.category[player, tower] = SIDE_CATEGORY[view.strength[seat, tower]] + 1
            out.half_points[player, tower] = rules.tower_half_points(view, seat, tower)
        joker = view.joker[seat]
        if joker != NO_CARD:
            out.joker_red[player], out.joker_black[player] = joker != BLACK_JOKER, joker != RED_JOKER
            out.joker_in_reserve[player] = view.in_reserve[seat]
            for tower in range(TOWERS):
                out.joker_on_side[player, tower] = view.side[seat, tower] > FULL_DECK
        out.hand_count[player] = view.hand_count[seat]
    out.hidden_left, out.placing, out.seat = view.hidden_left, view.placing, observer
    out.to_move = view.to_move == observer and not view.over


@kernel
def _fill_positions(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        fill_position(views[row], records[row])


@kernel
def _fill_history(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        view, out = views[row], records[row]
        seat = 0
        for move in range(view.moves):
            action = view.history[move]
            out.move_player[move] = 1 + (seat ^ _observer(view))
            if action < FIRST_PLACEMENT:
                out.move_kind[move], out.move_card[move] = 1 + action, 1 + view.face_up_history[move]
            else:
                card, tower = rules.card_and_tower(action)
                out.move_kind[move], out.move_card[move] = 1 + FIRST_PLACEMENT + tower, 1 + card
                seat = 1 - seat


@kernel
def _fill_recall(views: States, records: NDArray[Any]) -> None:
    for row in range(len(views)):
        view, out = views[row], records[row]
        for player in range(SEATS):
            seat = player ^ _observer(view)
            for number, card in enumerate(view.drawn[seat]):
                if card != NO_CARD:
                    out.drawn_in_turn[player, card] = 1 + number
            out.open_hand[player] = rules.is_open(view, seat)
        out.towers, out.side_size, out.hand_size, out.mode = view.towers, view.side_size, view.hand_size, view.mode
        out.ranks, out.suits = count_bits(ranks_held(view.cards)), count_rank(view.cards, ACE)


_SIDES = (SEATS, TOWERS)
POSITION = Block(
    (
        Field("hand", (DECK_SIZE,), 1, f"the observer's hand; 52 cards reshape to {SUITS} suits by {RANKS} ranks"),
        Field("face_up", (DECK_SIZE,), 1, "the face-up card"),
        Field("known", (SEATS, DECK_SIZE), 1, "cards in the hand that were taken face up or lie open"),
        Field("side", (*_SIDES, DECK_SIZE), 1, "the cards on each side, a joker apart"),
        Field("joker_on_side", _SIDES, 1, "the joker lies on this side"),
        Field("height", _SIDES, SIDE_SIZE, "cards on each side, a joker included"),
        Field("category", _SIDES, len(Category), "1 + a full side's category; 0 while it has room"),
        Field("half_points", _SIDES, 2, "2 for a tower won, 1 for a tie, 0 for one lost or undecided"),
        Field("joker_red", (SEATS,), 1, "the player's joker is red or wild"),
        Field("joker_black", (SEATS,), 1, "the player's joker is black or wild"),
        Field("joker_in_reserve", (SEATS,), 1, "the joker has not been placed"),
        Field("hand_count", (SEATS,), MAX_HAND_SIZE + 2, "cards in each hand"),
        Field("hidden_left", (), DECK_SIZE - SEATS - 1, "cards in the hidden deck"),
        Field("placing", (), 1, "the next move is a placement"),
        Field("to_move", (), 1, "the next move is the observer's"),
        Field("seat", (), 1, "the observer's seat"),
    ),
    _fill_positions,
)
# For kernels, which read no attributes of Python objects.
POSITION_RECORD, POSITION_SIZE = POSITION.record, POSITION.record.itemsize
HISTORY = Block(
    (
        Field("move_player", (MAX_MOVES,), SEATS, "1 for the observer's moves, 2 for the opponent's, 0 for none yet"),
        Field("move_kind", (MAX_MOVES,), FIRST_PLACEMENT + TOWERS, "1 drew hidden, 2 took, 3 + tower placed"),
        Field("move_card", (MAX_MOVES,), DECK_SIZE + 1, "1 + the card placed, or the one face up at a draw"),
    ),
    _fill_history,
)
RECALL = Block(
    (
        Field(
            "drawn_in_turn",
            (SEATS, DECK_SIZE),
            MAX_TURNS // SEATS,
            "the player's turn, from 1, in which a card was seen to be drawn hidden",
        ),
        Field("open_hand", (SEATS,), 1, "the hand lies face up"),
        Field("towers", (), TOWERS, "the number of towers"),
        Field("side_size", (), SIDE_SIZE, "the cards on a full side"),
        Field("ranks", (), RANKS, "the ranks in the deck"),
        Field("suits", (), SUITS, "the suits in the deck"),
        Field("hand_size", (), MAX_HAND_SIZE, "the cards in a starting hand"),
        Field("mode", (), len(MODES) - 1, "0 classic, 1 wild, 2 split, 3 random"),
    ),
    _fill_recall,
)


OPTIONS = ("cards", "history", "recall", "afterstates")


@functools.cache
def layout(*, cards: bool = False, history: bool = False, recall: bool = False, afterstates: bool = False) -> Layout:
    """Perfect recall needs the moves too, so it brings `history` with it."""
    moves = [afterstates_block("tower_poker")] if afterstates else []
    return Layout(tokens.CARDS if cards else POSITION, *[HISTORY] * (history or recall), *[RECALL] * recall, *moves)
