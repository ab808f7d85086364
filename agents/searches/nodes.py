"""The nodes of a search's trees, and how a move is chosen at each.

A node is a position as its mover knows it: the moves from the root, and all that chance has shown that seat since. So
the sampled worlds that a seat cannot tell apart meet in one node, and no choice can rest on a hidden card. Chance
needs no nodes of its own, as each outcome that the mover sees leads to another node. Values are final returns, from
the side of the node's mover.

Moves are chosen as in "Policy improvement by planning with Gumbel" (Danihelka, Guez, Schrittwieser and Silver, 2022).
A set of a node's moves is a mask, with a bit for each of its edges.
"""

import math

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import NO_NAN, Floats, Struct, Structs, record_dtype
from peaktower.evaluators.casts import float32
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import clear_record, each_bit, lowest_bit
from peaktower.evaluators.keys import fold, uniform

#: A legal move of a node that the search has gone through.
EDGE = record_dtype(
    total=np.float64, mean=np.float32, logit=np.float32, prior=np.float32, visits=np.int32, action=np.int32
)
#: Most leaves are never reached again. So a node first has only its moves' actions and logits, and later its edges.
NODE = record_dtype(
    key=np.int64,
    tried=np.int64,
    first_move=np.int32,
    first_edge=np.int32,
    visits=np.int32,
    earned=np.float32,  # the mover's return so far
    value=np.float32,  # that, and the evaluator's estimate of what is still to come
    moves=np.int16,
    seat=np.int8,
)
#: One root's tree, and how far its sequential halving has come.
TREE = record_dtype(
    key=np.int64,
    world_key=np.int64,
    nodes=np.int64,
    depth=np.int64,  # of the path that the present round took
    contenders=np.int64,
    sweep=np.int64,  # a sweep gives each contender one visit, and this many came before the present one
    sweeps_left=np.int64,  # until the contenders are halved
    visits_left=np.int64,  # in the present sweep
    waiting=np.int64,  # the moves that may get one of those
    halvings=np.int64,
    sampled=np.int64,  # the sweep for which its world was sampled
    shown=(np.int64, 2),  # the same for each seat's observation of that world
)
SETTINGS = record_dtype(
    simulations=np.int64,
    most_contenders=np.int64,
    noise_scale=np.float64,
    value_scale=np.float64,
    value_range=np.float64,  # 0 stands for the spread of each node's own values
    most_value=np.float64,  # that the evaluator may give
    moves_used=np.int64,
    edges_used=np.int64,
)
Node = Struct
Tree = Struct
#: The sweep in which the roots are evaluated, and a number that is no sweep's.
ROOT_SWEEP, NEVER = -1, -2
INFINITY = float32(np.inf)

# The paper's c_visit. Values count for more against the logits as the visits grow past it.
_VISIT_OFFSET = 50
# A logit further below the highest leaves a prior that is still above 0.
_LOWEST_LOGIT = -80.0


@kernel(forceinline=True, fastmath=NO_NAN)
def add_edges(own: Structs, actions: NDArray[np.int16], logits: Floats, priors: Floats) -> None:
    """Begin a node's edges from its moves' actions and logits. Their priors are also left in `priors`."""
    highest = -np.inf
    for index in range(len(own)):
        highest = max(highest, logits[index])
    for index, edge in enumerate(own):
        clear_record(edge)
        edge.action, edge.logit = actions[index], max(logits[index] - highest, -1e30)
        priors[index] = max(edge.logit, _LOWEST_LOGIT)
    softmax(priors[: len(own)])
    for index, edge in enumerate(own):
        edge.prior = priors[index]


@kernel(forceinline=True)
def all_of(own: Structs) -> int:
    return (1 << len(own)) - 1


@kernel(forceinline=True)
def with_visits(own: Structs, visits: int) -> int:
    moves = 0
    for index, edge in enumerate(own):
        moves |= (edge.visits == visits) << index
    return moves


@kernel(forceinline=True, fastmath=NO_NAN)
def improve_logits(node: Node, own: Structs, settings: Struct, moves: int, logits: Floats) -> float:
    """Fill in these moves' logits, each raised by its Q-value. A softmax of them all is the improved policy.

    Returns the Q-value of the moves that were never tried: a blend of the evaluator's value and those of the others.
    """
    most_visits, visited_prior, visited_value, lowest, highest = 0, 0.0, 0.0, INFINITY, -INFINITY
    for index in each_bit(node.tried):
        edge = own[index]
        most_visits = max(most_visits, edge.visits)
        visited_prior += edge.prior
        visited_value += edge.prior * edge.mean
        lowest, highest = min(lowest, edge.mean), max(highest, edge.mean)
    untried = float32((node.value + node.visits * visited_value / max(visited_prior, 1e-300)) / (1 + node.visits))
    if node.tried != all_of(own):
        lowest, highest = min(lowest, untried), max(highest, untried)
    top = np.float64(highest)
    weight = (_VISIT_OFFSET + most_visits) * settings.value_scale / (settings.value_range or max(top - lowest, 1e-6))
    for index in each_bit(moves):
        edge = own[index]
        q_value = edge.mean + untried * float32(edge.visits == 0)  # the mean is 0 until the first visit
        logits[index] = edge.logit + weight * (q_value - top)
    return untried


@kernel(forceinline=True, fastmath=NO_NAN)
def softmax(logits: Floats) -> None:
    highest, total = logits[0], float32(0)
    for logit in logits:
        highest = max(highest, logit)
    for index in range(len(logits)):
        logits[index] = math.exp(logits[index] - highest)
        total += logits[index]
    for index in range(len(logits)):
        logits[index] /= total


@kernel(forceinline=True, fastmath=NO_NAN)
def best_of(moves: int, logits: Floats, noise: Floats) -> int:
    best, highest = 0, -INFINITY
    for index in each_bit(moves):
        noisy = logits[index] + noise[index]
        best, highest = (index if noisy > highest else best), max(highest, noisy)
    return best


@kernel(forceinline=True)
def choose_at_root(tree: Tree, root: Node, own: Structs, settings: Struct, logits: Floats, noise: Floats) -> int:
    """The best, with its Gumbel noise, of the moves that have had a visit in each earlier sweep and none in this."""
    if not root.visits:
        for index in range(len(own)):
            chance = max(uniform(fold(~tree.key, index)), 1e-300)
            noise[index] = -settings.noise_scale * math.log(-math.log(chance))
    if tree.visits_left + 1 == tree.contenders:
        tree.waiting = with_visits(own, tree.sweep)
    choice = lowest_bit(tree.waiting)
    if tree.waiting != 1 << choice:
        improve_logits(root, own, settings, tree.waiting, logits)
        choice = best_of(tree.waiting, logits, noise)
    tree.waiting ^= 1 << choice
    return choice


@kernel(forceinline=True, fastmath=NO_NAN)
def choose_within(node: Node, own: Structs, settings: Struct, policy: Floats) -> int:
    """Below the root: the move whose share of the visits lags furthest behind the improved policy.

    Before the first visit that policy is the prior, which `add_edges` has just left there.
    """
    if node.visits:
        improve_logits(node, own, settings, all_of(own), policy)
        softmax(policy[: len(own)])
    best, highest = 0, -np.inf
    for index, edge in enumerate(own):
        lag = policy[index] - edge.visits / (1 + node.visits)
        best, highest = (index if lag > highest else best), max(highest, lag)
    return best


@kernel(forceinline=True)
def count_visit(tree: Tree, legal: int, settings: Struct) -> None:
    """Sequential halving: each phase shares its visits evenly among the contenders, and the better half goes on."""
    if tree.visits_left == 0:
        tree.sweep += 1
        if tree.sweep == 0:
            tree.contenders = min(legal, settings.most_contenders)
            tree.halvings = max(math.ceil(math.log2(tree.contenders)), 1)
        elif tree.sweeps_left == 0:
            tree.contenders = max(tree.contenders // 2, min(tree.contenders, 2))
        if tree.sweeps_left == 0:
            tree.sweeps_left = max(settings.simulations // (tree.halvings * tree.contenders), 1)
        tree.sweeps_left -= 1
        tree.visits_left = tree.contenders
    tree.visits_left -= 1
