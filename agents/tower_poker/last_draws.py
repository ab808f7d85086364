"""Estimates for tower poker's last draws, from solved endings.

Here the players' later placements wait until the draws are over, so that an ending follows from the cards that the
mover gains. That flatters both players a little, and so the values are not exact. With few hidden cards, each hand
that the opponent may hold gets an expectimax over the draws, in which nobody knows the order of the deck. With more,
the cards are shared out at random, and playouts supply what that leaves out.
"""

import functools
import math
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from peaktower.agents.endings import Ending, Searcher
from peaktower.agents.kernel_types import Doubles, Floats, Struct
from peaktower.agents.tower_poker import last_cards, tells
from peaktower.agents.tower_poker.last_cards import Endings, placements
from peaktower.agents.tower_poker.plans import MOST_CARDS
from peaktower.envs.state import Integers, State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.beliefs import sample_all_believed
from peaktower.envs.tower_poker.rules import CLASSIC, DRAW, TAKE
from peaktower.evaluators.cards import cards_in
from peaktower.evaluators.keys import fold_many, uniform

# The most hidden cards for a draw's expectimax, for a placement's, which costs more, and for random deals.
_HIDDEN_FOR_DRAWS, _HIDDEN_FOR_PLACEMENTS, _HIDDEN_FOR_DEALS = 9, 6, 12
# For each sample of a bot's budget: the solver's positions, the deals that are shared out at random, the playouts
# beside those, and the hands of an expectimax with the most hidden cards. Each card fewer doubles the hands.
_NODES, _DEALS, _PLAYOUTS, _HANDS = 2000, 2.5, 0.75, 0.125
# All placements are tried on this share of the random deals, and so many of the best on all.
_FIRST_ROUND, _FINALISTS = 0.1, 6
# The shares in a value of the network beside an expectimax, and of the playouts beside random deals.
_NETWORK_SHARE, _PLAYOUT_SHARE = 0.05, 0.4
# So many hands are worked out side by side.
_HANDS_AT_A_TIME = 8
_MOST_DEALS, _TINY = 100_000, 1e-9


def rate(network: Struct, view: State, key: int, samples: int, thorough: bool, search: Searcher) -> Ending | None:
    """For `best`: exact values where there are any, and else estimates as far back as endings can be solved."""
    hidden, placing = int(view["hidden_left"]), bool(view["placing"])
    if hidden > (_HIDDEN_FOR_DEALS if placing else _HIDDEN_FOR_DRAWS) or not has_endings(view):
        return None
    belief = tells.belief_of(network, view)
    if last_cards.can_be_exact(view):
        return last_cards.solve(view, belief, _NODES * samples)
    if placing and hidden > _HIDDEN_FOR_PLACEMENTS:
        deals, playouts = min(math.ceil(_DEALS * samples), _MOST_DEALS), search(math.ceil(_PLAYOUTS * samples))
        return Ending(_with_random_deals(view, belief, key, deals, playouts), None)
    values, own = expectimax(view, belief, key, math.ceil(_HANDS * samples) << (_HIDDEN_FOR_DRAWS - hidden)), search(0)
    return Ending({action: value + _NETWORK_SHARE * (own[action] - value) for action, value in values.items()}, None)


def has_endings(states: State) -> Any:
    """Whether the players have few enough cards to place, in one state or in each of an array."""
    # A player has its hand, a joker or the card kept in its place, and half of the draws, with any just made.
    to_draw = (states["hidden_left"] + 2 + states["placing"]) // 2
    return states["hand_size"] + (states["mode"] != CLASSIC) + to_draw <= MOST_CARDS


def values_by_card(game: State, cards: Integers) -> Floats:
    """(2, hidden cards) the mover's result after a draw and after taking, with that card on top and open hands."""
    (steps, shares), deck = _draws(len(cards), True), np.append(game["face_up"], cards).astype(np.int64)
    gains, rows = _gains(len(cards))
    values = _backed_up(Endings(game, [], 0).table(shares[gains] @ (1 << deck))[rows], steps[1:])
    return values[steps[0][0].indices, 0].reshape(2, -1)


@functools.cache
def _gains(hidden: int) -> tuple[Integers, Integers]:
    """A last position for each different share of the mover's, and the place of each position's among those."""
    _, firsts, rows = np.unique(_draws(hidden, True)[1] @ (1 << np.arange(hidden + 1)), True, True)
    return firsts, rows


def _backed_up(values: Floats, steps: list[tuple[sparse.csr_array, bool]]) -> Floats:
    """From the values of the last positions, those of the positions before these draws."""
    for step, is_movers in reversed(steps):
        values = (np.maximum if is_movers else np.minimum)(*(step @ values).reshape(2, -1, values.shape[1]))
    return values


def _with_random_deals(
    view: State, belief: Doubles, key: int, count: int, playouts: dict[int, float]
) -> dict[int, float]:
    hidden, deals = int(view["hidden_left"]), np.empty(count, rules.STATE)
    sample_all_believed(np.array([view], rules.STATE), belief[None], fold_many(~key, np.arange(count)), deals)
    cards, share = 1 << deals["deck"][:, -hidden:].astype(np.int64), (hidden + 1) // 2
    # The face-up card falls to the mover as often as any other does.
    cards[np.arange(count) % (hidden + 1) < share, 0] = 1 << int(view["face_up"])
    gains, actions = cards[:, :share].sum(axis=1), np.array([*playouts])

    def mean_results(columns: Integers, count: int) -> Doubles:
        solved = Endings(view, actions[columns].tolist(), 0).table(gains[:count]).mean(axis=0, dtype=float)
        return solved + _PLAYOUT_SHARE * (np.array([*playouts.values()])[columns] - solved)

    values = mean_results(np.arange(len(actions)), math.ceil(_FIRST_ROUND * count))
    finalists = np.argsort(-values, kind="stable")[:_FINALISTS]
    final = mean_results(finalists, count)
    # The others keep their proportion to the finalists, and so stay behind the best of them.
    values *= final.sum() / max(values[finalists].sum(), _TINY) * (1 - _TINY)
    values[finalists] = final
    return dict(zip(actions.tolist(), values.tolist(), strict=True))


def expectimax(view: State, belief: Doubles, key: int, hands: int) -> dict[int, float]:
    """Each legal action's expected result, over all the opponent's hands or a sample of so many."""
    placing, (decks, weights) = bool(view["placing"]), _decks(view, belief, key, hands)
    steps, shares = _draws(int(view["hidden_left"]), not placing)
    gains, rows = np.unique(shares @ (1 << decks.T), return_inverse=True)
    actions = placements(view) if placing else []
    # Many placements have the same result in every ending.
    table = Endings(view, actions, 0).table(gains)
    _, firsts, columns = np.unique([each.tobytes() for each in table.T], return_index=True, return_inverse=True)
    table, rows, by_hand = table[:, firsts], rows.reshape(len(shares), -1), []
    for start in range(0, len(decks), _HANDS_AT_A_TIME):
        values = table[rows[:, start : start + _HANDS_AT_A_TIME]].reshape(len(shares), -1)
        if placing:
            by_hand.append(_backed_up(values, steps).reshape(-1, len(firsts))[:, columns])
        else:
            by_hand.append((steps[0][0] @ _backed_up(values, steps[1:])).T)
    return dict(zip(actions or [DRAW, TAKE], (weights @ np.concatenate(by_hand)).tolist(), strict=True))


def _decks(view: State, belief: Doubles, key: int, most: int) -> tuple[Integers, Doubles]:
    """For each hand of the opponent: the face-up card followed by the hidden ones, and the hand's chance."""
    unseen, hidden = np.array(cards_in(rules.unseen_cards(view))), int(view["hidden_left"])
    decks = unseen[_subsets(len(unseen), hidden)]
    weights = 1 / belief[decks].prod(axis=1)
    weights /= weights.sum()
    if len(decks) > most:  # evenly spaced, so that each card gets close to its share
        drawn = np.searchsorted(weights.cumsum()[:-1], (np.arange(most) + uniform(key)) / most)
        rows, counts = np.unique(drawn, return_counts=True)
        decks, weights = decks[rows], counts / most
    return np.insert(decks, 0, view["face_up"], axis=1), weights


@functools.cache
def _subsets(count: int, size: int) -> Integers:
    return np.array(list(combinations(range(count), size)))


@functools.cache
def _draws(hidden: int, is_movers: bool) -> tuple[list[tuple[sparse.csr_array, bool]], Integers]:
    """All the ways in which the draws can go, for cards that are numbered as in a row of `_decks`.

    Returns:
        For each draw, whether it is the mover's, and a matrix that averages the values of the next positions: its
        first rows are for drawing, and as many more for taking. Then for each last position, which cards the mover has.
    """
    steps, width = [], hidden + 1
    ours, deck, face_up = np.array([[0], [(2 << hidden) - 2], [0]])  # two masks and a card, for each position
    for left in range(hidden, 0, -1):
        rows, card = np.nonzero((deck[:, None] >> np.arange(width)) & 1)
        got, shown = np.array([card, face_up[rows]]), np.array([face_up[rows], card])
        packed = (shown << 2 * width) | ((deck[rows] ^ (1 << card)) << width) | ours[rows] | (is_movers << got)
        positions, following = np.unique(packed.ravel(), return_inverse=True)
        chances = np.full(len(following), 1 / left, np.float32)
        steps.append((sparse.csr_array((chances, following, np.arange(0, len(following) + 1, left))), is_movers))
        ours, deck, face_up = positions % (1 << width), (positions >> width) % (1 << width), positions >> 2 * width
        is_movers = not is_movers
    return steps, ((ours | (is_movers << face_up))[:, None] >> np.arange(width)) & 1
