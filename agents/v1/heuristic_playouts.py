"""Tower poker search on the learned values, and perfect play once the hidden deck is empty.

The few moves that the network finds close are each played on the same sampled deals, up to the mover's next
placement, where the network gives a new estimate. The quicker `heuristic` moves for the opponent. Late in the
game it also plays on to the end, and the result is mixed in: it is noisy, but free of the network's errors.
The average is drawn toward the network's first estimate, and moves that fall behind are dropped.
"""

from typing import NamedTuple

import numpy as np

from peaktower.agents.kernel_types import Structs, has_bit
from peaktower.agents.networks.sparse import best_row
from peaktower.agents.searches.last_moves import NODES, solve_root
from peaktower.agents.searches.racing import RACE, judge, start_race
from peaktower.agents.tower_poker import endgame, value
from peaktower.agents.tower_poker.heuristic import V1_WEIGHTS, choose_with
from peaktower.agents.tower_poker.value import Network, Workspace
from peaktower.envs.state import State, States
from peaktower.envs.tower_poker import rules
from peaktower.evaluators.cards import DECK_SIZE
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit
from peaktower.evaluators.keys import below, fold, nth_bit

# The margins below suit so many samples.
_TUNED_SAMPLES = 256
_MOST_CONTENDERS = 5
# Moves can drop out of the race only after each round of this many deals.
_ROUND = 4
# The network's estimate counts as this many samples.
_PRIOR_WEIGHT = 10.0
# A move that trails by more than a margin is not searched. It is wider late, when the network is less sure.
_EARLY_MARGIN, _LATE_MARGIN = 0.012, 0.12
# With at most so many hidden cards, a playout goes on to the end of the game.
_LATE_DECK = 12
# Its result counts fully with no hidden cards, and less with each one, on a line that reaches 0 at this many.
_NO_TRUST_DECK = 18
_GAME, _VIEW, _DEAL = range(3)


class Scratch(NamedTuple):
    """`root` receives the values."""

    root: Structs
    inner: Structs
    states: States
    race: Structs
    solver: endgame.EndgameWorkspace
    nodes: int


def new_scratch(work: np.dtype[np.void], nodes: int = NODES) -> Scratch:
    root, inner = np.zeros(1, work), np.zeros(1, work)
    return Scratch(root, inner, np.zeros(3, rules.STATE), np.zeros(1, RACE), endgame.new_workspace(plans=False), nodes)


@kernel
def rate_moves(network: Network, scratch: Scratch, view: State, key: int, samples: int, thorough: bool) -> int:
    """As `value.rate_moves`, into `scratch.root[0]`, after about `samples` playouts at most.

    Unless `thorough`, the endgame is solved only until the best move is found.
    """
    count = value.rate_moves(network, scratch.root[0], view)
    if endgame.is_determined(view):
        solve_root(scratch.root[0], scratch.states[_GAME], scratch.solver, scratch.nodes, view, count, thorough)
    else:
        _race(network, scratch, view, count, key, samples)
    return count


@kernel
def _race(network: Network, scratch: Scratch, view: State, count: int, key: int, samples: int) -> None:
    root = scratch.root[0]
    # Late in the game the network errs most, and a playout tells most. That is where the samples go.
    lateness = (1 - view.hidden_left / DECK_SIZE) ** 3
    leader = best_row(root.q_value, count)
    margin = _margin(lateness, root.estimate[leader, 0], samples)
    race = scratch.race[0]
    for row in range(count):
        race.total[row] = _PRIOR_WEIGHT * root.q_value[row]
    start_race(race, count, _contenders(root, count, margin), _PRIOR_WEIGHT, margin)
    playouts_left = int(samples * lateness)
    while 1 < count_bits(race.racing) <= playouts_left:
        _sample_deal(scratch.states[_DEAL], view, key, race.deals)
        for row in each_bit(race.racing):
            copy_record(scratch.states[_GAME], scratch.states[_DEAL])
            rules.play(scratch.states[_GAME], root.action[row])
            race.total[row] += _play_on(network, scratch, view, fold(~key, race.deals))
            # An early playout ends in an estimate that needs the heuristic's correction as much as the first.
            race.total[row] += (1 - lateness) * _bonus(root, row)
        playouts_left -= count_bits(race.racing)
        race.deals += 1
        judge(race, race.deals % _ROUND == 0)
    # Moves were tried on different numbers of deals, so they are compared by their gaps and not their means.
    level = race.total[race.leader] / (_PRIOR_WEIGHT + race.deals)
    bonus_share = 1 - lateness * race.deals / (_PRIOR_WEIGHT + race.deals)
    for row in range(count):
        estimate = level - race.gap[row] - bonus_share * _bonus(root, row)
        root.q_value[row], root.estimate[row, 0] = level - race.gap[row], min(max(estimate, 0.0), 1.0)
    value.fill_values(root, count)


@kernel(forceinline=True)
def _bonus(root: Workspace, row: int) -> float:
    """What a move's Q-value counts beside its estimate: the heuristic's opinion, and the towers."""
    return root.q_value[row] - root.estimate[row, 0]


@kernel
def _margin(lateness: float, chance: float, samples: int) -> float:
    # Little is at stake in a game that is all but over, and a larger budget can afford a wider field.
    stake, breadth = np.sqrt(4 * chance * (1 - chance)), (samples / _TUNED_SAMPLES) ** 0.25
    return (_EARLY_MARGIN + (_LATE_MARGIN - _EARLY_MARGIN) * lateness) * stake * breadth


@kernel
def _contenders(root: Workspace, count: int, margin: float) -> int:
    """A bit for each of the best few moves. Of moves that differ only by a symmetry, one stands for all."""
    chosen, last = 0, np.inf
    for _ in range(_MOST_CONTENDERS):
        best = -1
        for row in range(count):
            if root.q_value[row] < last - 1e-6 and (best < 0 or root.q_value[row] > root.q_value[best]):
                best = row
        if best < 0 or root.q_value[best] < root.q_value[best_row(root.q_value, count)] - margin:
            break
        chosen |= 1 << best
        last = root.q_value[best]
    return chosen


@kernel
def _sample_deal(game: State, view: State, key: int, number: int) -> None:
    """The card that the mover could draw next sways the result most, so the deals go through them in turn."""
    unseen, other = rules.unseen_cards(view), 1 - view.to_move
    copy_record(game, view)
    rules.sample(game, fold(key, number))
    # The opponent's draw comes before the next one of a player who is placing.
    place = DECK_SIZE - view.hidden_left + view.placing
    if place < DECK_SIZE:
        # A prime stride above the number of cards visits them all.
        card = nth_bit(unseen, (below(key, count_bits(unseen)) + 53 * number) % count_bits(unseen))
        displaced = game.deck[place]
        if has_bit(game.hand[other], card):
            game.hand[other] ^= (1 << card) | (1 << displaced)
        for each in range(DECK_SIZE - view.hidden_left, DECK_SIZE):
            game.deck[each] = displaced if game.deck[each] == card else game.deck[each]
        game.deck[place] = card


@kernel
def _play_on(network: Network, scratch: Scratch, view: State, key: int) -> float:
    game, seen, work = scratch.states[_GAME], scratch.states[_VIEW], scratch.inner[0]
    seat = int64(view.to_move)
    estimate = -1.0
    while not game.over and estimate < 0:
        if game.to_move == seat:
            copy_record(seen, game)
            rules.hide(seen, seat)
            row = best_row(work.q_value, value.rate_moves(network, work, seen))
            estimate = work.estimate[row, 0] if game.placing else estimate
            rules.play(game, work.action[row])
        else:
            rules.play(game, choose_with(game, fold(key, game.moves), V1_WEIGHTS))
    if game.over or view.hidden_left > _LATE_DECK:
        return rules.result(game, seat) if game.over else estimate
    while not game.over:
        rules.play(game, choose_with(game, fold(key, game.moves), V1_WEIGHTS))
    return estimate + (1 - view.hidden_left / _NO_TRUST_DECK) * (rules.result(game, seat) - estimate)
