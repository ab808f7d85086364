"""The TriPeaks `heuristic`: it follows every chain of visible cards, and starts the one that heeds the tips best.

The kernels read only what the player may see, so they play a sampled full game as they would its view.
"""

import functools
import math
import operator
from numbers import Real
from typing import NamedTuple

import numpy as np

from peaktower.agents.compiled import ScriptedBot
from peaktower.agents.kernel_types import Doubles, has_bit
from peaktower.envs.arrays import Views
from peaktower.envs.bots import blank_values, checked_batch
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.rules import DRAW, NEIGHBOURS, PEAKS, SLOTS, STOCK_SIZE
from peaktower.evaluators.cards import DECK_SIZE, FULL_DECK, ONE_RANK, SUITS, cards_in, rank_of
from peaktower.evaluators.checks import known_name
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit, lowest_bit
from peaktower.evaluators.keys import Keys, fold, uniform


def _pyramid(slot: int) -> int:
    """A slot and all that must go before it."""
    return functools.reduce(operator.or_, map(_pyramid, cards_in(rules.COVERED_BY[slot])), 1 << slot)


_PYRAMID = np.array([_pyramid(slot) for slot in range(SLOTS)])
#: By slot: how many cards it holds back.
_HELD_BACK = np.array([((_PYRAMID >> slot) & 1).sum() - 1 for slot in range(SLOTS)])
#: By rank: the cards that can be played on it, and it on them.
_FITTING_CARDS = np.array([(ONE_RANK << above) | (ONE_RANK << below) for above, below in NEIGHBOURS.tolist()])
_FITTING_SHARE = 2 * SUITS / DECK_SIZE
# Two face-up neighbours in rank promise a chain. Each is worth this much of the chance that the next draw fits.
_LINK = 0.22


class Tips(NamedTuple):
    """The weight of each tip. Only their ratios matter, and with all of them zero the bot moves at random."""

    #: Keep the chain going: each further card by its place in the streak, and the hope of one from a card turned up.
    chain: float = 1.0
    #: Turn cards up: each card turned up, and each that the played one held back.
    turn_up: float = 2.6
    #: Work toward the peaks: more so as fewer cards are left under a peak, and in the stock.
    peaks: float = 6.5
    #: Save the stock: the cost of drawing while a card fits.
    stock: float = 19.0
    #: Leave a spread of ranks face up, so that the next draw is likely to start a chain.
    spread: float = 17.0
    #: Play awkward cards while you can: those with few unseen cards to be played on.
    awkward: float = 1.6


TIPS = Tips()


class TipsBot(ScriptedBot):
    """The heuristic with some weights of `Tips` changed, as in `TipsBot(turn_up=0)`."""

    def __init__(self, seed: int | None = 0, **weights: float) -> None:
        super().__init__("tripeaks", __name__, seed)
        for tip, weight in weights.items():
            known_name(tip, Tips._fields, "tip")
            if not isinstance(weight, Real) or not math.isfinite(weight):
                raise ValueError(f"the weight of {tip} must be a finite number, not {weight!r}")
        self.tips = Tips(**{tip: float(weight) for tip, weight in weights.items()})

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        actions = np.empty(len(views), np.int64)
        _choose_all(views.states, keys, self.tips, actions)
        return actions

    def _q_values(self, views: Views) -> Doubles:
        _fill_all(views.states, self.tips, q_values := blank_values(views, np.float64))
        return q_values


@kernel
def _fill_all(views: States, tips: Tips, q_values: Doubles) -> None:
    for row in range(len(views)):
        _fill_q_values(views[row], tips, q_values[row])


@kernel
def fill_worths(view: State, q_values: Doubles) -> None:
    _fill_q_values(view, TIPS, q_values)


@kernel
def _fill_q_values(view: State, tips: Tips, q_values: Doubles) -> None:
    unseen = _unseen_cards(view)
    for action in each_bit(rules.legal_bits(view)):
        q_values[action] = _q_value(view, action, unseen, tips)


@kernel
def _choose_all(views: States, keys: Keys, tips: Tips, actions: Integers) -> None:
    for row in range(len(views)):
        actions[row] = choose_with(views[row], keys[row], tips)


@kernel
def choose(view: State, key: int) -> int:
    return choose_with(view, key, TIPS)


@kernel
def choose_with(view: State, key: int, tips: Tips) -> int:
    actions = rules.legal_bits(view)
    if count_bits(actions) == 1:
        return lowest_bit(actions)
    unseen = _unseen_cards(view)
    best, highest = DRAW, -np.inf
    for action in each_bit(actions):
        # The key only breaks ties.
        value = _q_value(view, action, unseen, tips) + 1e-9 * uniform(fold(key, action))
        if value > highest:
            best, highest = action, value
    return best


@kernel
def rate_actions(view: State, tips: Tips, actions: Integers, q_values: Doubles) -> int:
    """List the legal actions, each with its Q-value. Returns how many there are."""
    legal, unseen = rules.legal_bits(view), _unseen_cards(view)
    for index, action in enumerate(each_bit(legal)):
        actions[index], q_values[index] = action, _q_value(view, action, unseen, tips)
    return count_bits(legal)


@kernel
def _q_value(view: State, action: int, unseen: int, tips: Tips) -> float:
    if action == DRAW:
        return tips.spread * _spread(view, view.face_up, unseen) - tips.stock
    return _chain_value(view, action, view.board, view.face_up, unseen, tips)


@kernel
def _chain_value(view: State, slot: int, board: int, face_up: int, unseen: int, tips: Tips) -> float:
    """The value of the best chain that starts by playing this slot."""
    turned, rank = rules.turned_up_by(board, slot), rank_of(view.deck[slot])
    board &= ~(1 << slot)
    face_up = (face_up | turned) & board
    fitting = count_bits(_FITTING_CARDS[rank] & unseen)
    value = tips.turn_up * (count_bits(turned) + _HELD_BACK[slot])
    value += tips.awkward * (_FITTING_SHARE * count_bits(unseen) - fitting)
    for peak in range(PEAKS):
        if has_bit(_PYRAMID[peak], slot):
            value += tips.peaks * (1 - view.stock_left / STOCK_SIZE) / (1 + count_bits(board & _PYRAMID[peak]))

    next_card = tips.chain * (1 + view.streak + count_bits(view.board ^ board))
    known = face_up & ~rules.hidden_places(view)
    onward = known & rules.slots_that_fit(view, rank)
    if not onward:
        # A lucky card often brings another, so the hope counts twice.
        hope = 2 * count_bits(face_up ^ known) * fitting / max(count_bits(unseen), 1)
        return value + hope * next_card + tips.spread * _spread(view, known, unseen)
    rest = -np.inf
    for next_slot in each_bit(onward):
        rest = max(rest, _chain_value(view, next_slot, board, face_up, unseen, tips))
    return value + next_card + rest


@kernel
def _spread(view: State, slots: int, unseen: int) -> float:
    """The chance that an unseen card lets one of these slots be played, and a little for each that fits another."""
    helpful = linked = 0
    for slot in each_bit(slots):
        rank = rank_of(view.deck[slot])
        helpful |= _FITTING_CARDS[rank]
        linked |= rules.slots_that_fit(view, rank)
    return count_bits(helpful & unseen) / max(count_bits(unseen), 1) + _LINK * count_bits(linked & slots)


@kernel
def _unseen_cards(view: State) -> int:
    """Unlike `rules.unseen_cards`, it also serves for a full game."""
    hidden = rules.hidden_places(view)
    seen = 0
    for place in range(DECK_SIZE):
        card = view.deck[place] & 63  # `NO_CARD` lands on bit 63, outside the deck.
        seen |= (not has_bit(hidden, place)) << card
    return FULL_DECK & ~seen
