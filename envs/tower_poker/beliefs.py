"""Sampling the opponent's hand from a belief, in place of uniformly."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.state import State, States
from peaktower.envs.tower_poker import rules
from peaktower.evaluators.cards import CARD_NAMES, DECK_SIZE
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit
from peaktower.evaluators.keys import Keys, fold, uniform

Beliefs = NDArray[np.float64]
_MOST_HELD = rules.MAX_HAND_SIZE + 2


def checked_beliefs(views: States, belief: ArrayLike) -> Beliefs:
    """(N, 52) weights, each row scaled so that its largest among the unseen cards is 1."""
    if views.dtype != rules.STATE or (views["viewer"] < 0).any():
        raise ValueError("a belief is about the opponent's hand, so it needs a player's view of tower poker")
    expected = "a belief is 52 weights, in the order of the cards' numbers, or a row of them for each view"
    try:
        given = np.asarray(belief, float)
    except (TypeError, ValueError):
        raise ValueError(f"{expected}, not {belief!r:.60}") from None
    if given.shape not in ((DECK_SIZE,), (len(views), DECK_SIZE)):
        raise ValueError(f"{expected}: the shape must be (52,) or ({len(views)}, 52), not {given.shape}")
    weights = np.array(np.broadcast_to(given, (len(views), DECK_SIZE)), order="C")
    if not (allowed := np.isfinite(weights) & (weights >= 0)).all():
        row, card = np.argwhere(~allowed)[0]
        raise ValueError(
            f"the belief of view {row} gives {CARD_NAMES[card]} the weight {weights[row, card]:g}, but a weight must "
            "be finite and not negative; for logits, pass their exponentials"
        )
    if (row := _scale(views, weights)) >= 0:
        raise ValueError(f"the belief of view {row} gives a weight above 0 to too few unseen cards to fill the hand")
    return weights


@kernel
def _unknown_held(view: State) -> int:
    other = 1 - view.viewer
    return view.hand_count[other] - count_bits(view.hand[other])


@kernel
def _scale(views: States, weights: Beliefs) -> int:
    for row in range(len(views)):
        unseen, largest, possible = rules.unseen_cards(views[row]), 0.0, 0
        for card in each_bit(unseen):
            largest = max(largest, weights[row, card])
        for card in each_bit(unseen):
            if weights[row, card] > 0:
                # The floor keeps a product of a whole hand's weights from rounding to 0.
                weights[row, card] = max(weights[row, card] / largest, 1e-30)
                possible += 1
        if possible < _unknown_held(views[row]):
            return row
    return -1


@kernel(allocates=True)
def sample_believed(state: State, weights: Beliefs, key: int) -> None:
    """As `rules.sample`, but a hand's chance is proportional to the product of its cards' weights."""
    unseen, wanted = rules.unseen_cards(state), _unknown_held(state)
    # [card, size]: the summed weight of all hands of that size, made of the unseen cards from that one up.
    totals = np.zeros((DECK_SIZE + 1, _MOST_HELD + 1))
    totals[:, 0] = 1
    for card in range(DECK_SIZE - 1, -1, -1):
        weight = weights[card] * ((unseen >> card) & 1)
        for size in range(1, wanted + 1):
            totals[card, size] = totals[card + 1, size] + weight * totals[card + 1, size - 1]
    for card in each_bit(unseen):
        if wanted and uniform(fold(~key, card)) * totals[card, wanted] >= totals[card + 1, wanted]:
            state.hand[1 - state.viewer] |= 1 << card
            wanted -= 1
    rules.sample(state, key)


@kernel
def sample_all_believed(views: States, weights: Beliefs, keys: Keys, worlds: States) -> None:
    each = len(worlds) // len(views)
    for row in range(len(worlds)):
        copy_record(worlds[row], views[row // each])
        sample_believed(worlds[row], weights[row // each], keys[row])
