"""The trees of a search, and the two kernels that grow each of them by one leaf a round.

A node is a position as its mover knows it: the moves from the root, and all that chance has shown that seat since. So
the sampled worlds that a seat cannot tell apart meet in one node, and no choice can rest on a hidden card. Chance
needs no nodes of its own, as each outcome that the mover sees leads to another node. Values are final returns, from
the side of the node's mover.

Moves are chosen as in "Policy improvement by planning with Gumbel" (Danihelka, Guez, Schrittwieser and Silver, 2022).
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Floats, Struct, Structs, record_dtype
from peaktower.envs.engine import Engine
from peaktower.envs.state import Integers, States
from peaktower.evaluators.casts import float32, int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record
from peaktower.evaluators.keys import fold, uniform

#: A legal move of a node.
EDGE = record_dtype(total=np.float64, logit=np.float32, prior=np.float32, visits=np.int32, action=np.int32)
NODE = record_dtype(
    key=np.int64,
    first_edge=np.int64,
    edges=np.int32,
    visits=np.int32,
    earned=np.float32,  # the mover's return so far
    value=np.float32,  # that, and the evaluator's estimate of what is still to come
    seat=np.int8,
)
#: One root's tree, and how far its sequential halving has come.
TREE = record_dtype(
    key=np.int64,
    nodes=np.int64,
    depth=np.int64,  # of the path that the present round took
    contenders=np.int64,
    sweep=np.int64,  # a sweep gives each contender one visit, and this many came before the present one
    sweeps_left=np.int64,  # until the contenders are halved
    visits_left=np.int64,  # in the present sweep
    halvings=np.int64,
)
SETTINGS = record_dtype(
    simulations=np.int64,
    most_contenders=np.int64,
    value_scale=np.float64,
    value_range=np.float64,  # 0 stands for the spread of each node's own values
    edges_used=np.int64,
)
#: One step of a path: a node of the tree, and the number of the edge among all.
STEP = record_dtype(node=np.int64, edge=np.int64)
Node = Struct

# The paper's c_visit. Values count for more against the logits as the visits grow past it.
_VISIT_OFFSET = 50
# A logit further below the highest leaves a prior that is still above 0.
_LOWEST_LOGIT = -80.0


@kernel
def improve_logits(node: Node, edges: Structs, settings: Struct, logits: Floats, q_values: Floats) -> None:
    """Fill in each move's Q-value, and its logit raised by that. A softmax of those is the improved policy."""
    own = edges[node.first_edge : node.first_edge + node.edges]
    most_visits, visited_prior, visited_value = 0, 0.0, 0.0
    for index in range(len(own)):
        if own[index].visits:
            q_values[index] = own[index].total / own[index].visits
            most_visits = max(most_visits, own[index].visits)
            visited_prior += own[index].prior
            visited_value += own[index].prior * q_values[index]
    # A move that was never tried is given a blend of the evaluator's value and the values of those that were.
    untried = (node.value + node.visits * visited_value / max(visited_prior, 1e-300)) / (1 + node.visits)
    lowest, highest = np.inf, -np.inf
    for index in range(len(own)):
        if not own[index].visits:
            q_values[index] = untried
        lowest, highest = min(lowest, q_values[index]), max(highest, q_values[index])
    weight = (
        (_VISIT_OFFSET + most_visits) * settings.value_scale / (settings.value_range or max(highest - lowest, 1e-6))
    )
    for index in range(len(own)):
        logits[index] = own[index].logit + weight * (q_values[index] - highest)


@kernel
def softmax(logits: Floats) -> None:
    highest, total = logits[0], float32(0)
    for logit in logits:
        highest = max(highest, logit)
    for index in range(len(logits)):
        logits[index] = math.exp(logits[index] - highest)
        total += logits[index]
    for index in range(len(logits)):
        logits[index] /= total


@kernel
def _choose_within(node: Node, edges: Structs, logits: Floats) -> int:
    """Below the root: the move whose share of the visits lags furthest behind the improved policy."""
    softmax(logits[: node.edges])
    best, highest = 0, -np.inf
    for index in range(node.edges):
        lag = logits[index] - edges[node.first_edge + index].visits / (1 + node.visits)
        if lag > highest:
            best, highest = index, lag
    return best


@kernel
def best_with_visits(root: Node, edges: Structs, logits: Floats, noise: Floats, visits: int) -> int:
    """At the root: the best of the moves that have exactly so many visits."""
    best, highest = 0, -np.inf
    for index in range(root.edges):
        if edges[root.first_edge + index].visits == visits and logits[index] + noise[index] > highest:
            best, highest = index, logits[index] + noise[index]
    return best


@kernel
def _count_visit(tree: Struct, legal: int, settings: Struct) -> None:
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


@kernel
def _add_result(tree: Struct, nodes: Structs, edges: Structs, path: Structs, seat: int, result: float) -> None:
    """Credit the path with a seat's final return. The other seat's is its opposite."""
    for step in path[: tree.depth]:
        node, edge = nodes[step.node], edges[step.edge]
        edge.total += result if node.seat == seat else -result
        edge.visits += 1
        node.visits += 1


@kernel
def _list_moves(node: Node, edges: Structs, mask: NDArray[np.int8], settings: Struct) -> None:
    end = node.first_edge = settings.edges_used
    for action in range(len(mask)):
        if mask[action]:
            edges[end].action, edges[end].visits, edges[end].total = action, 0, 0
            end += 1
    node.edges, node.visits, settings.edges_used = end - node.first_edge, 0, end


@kernel
def back_up(
    trees: Structs,
    nodes: Structs,
    edges: Structs,
    paths: Structs,
    rows: Integers,
    logits: Floats,
    values: Floats,
    priors: Floats,
) -> int:
    """Take the evaluator's answers for these trees' new leaves. Returns the first that is not a number, or -1."""
    for leaf in range(len(rows)):
        tree = trees[rows[leaf]]
        node = nodes[rows[leaf], tree.nodes - 1]
        own = edges[node.first_edge : node.first_edge + node.edges]
        highest, is_sound = -np.inf, math.isfinite(values[leaf])
        for index in range(len(own)):
            priors[index] = logits[leaf, own[index].action]
            highest, is_sound = max(highest, priors[index]), is_sound and not math.isnan(priors[index])
        if not (is_sound and math.isfinite(highest)):
            return leaf
        for index in range(len(own)):
            own[index].logit = max(priors[index] - highest, -1e30)
            priors[index] = max(own[index].logit, _LOWEST_LOGIT)
        softmax(priors[: len(own)])
        for index in range(len(own)):
            own[index].prior = priors[index]
        node.value = node.earned + values[leaf]
        _add_result(tree, nodes[rows[leaf]], edges, paths[rows[leaf]], node.seat, np.float64(node.value))
    return -1


@kernel
def conclude(
    trees: Structs,
    nodes: Structs,
    edges: Structs,
    noise: Floats,
    settings: Struct,
    scratch: Floats,
    actions: Integers,
    weights: Floats,
    action_values: Floats,
    visits: Integers,
) -> None:
    """Fill in each root's move, and by action its improved policy, returns still to come, and visits."""
    logits, q_values = scratch[0], scratch[1]
    for row in range(len(trees)):
        root = nodes[row, 0]
        own = edges[root.first_edge : root.first_edge + root.edges]
        improve_logits(root, edges, settings, logits, q_values)
        most_visits = 0
        for edge in own:
            most_visits = max(most_visits, edge.visits)
        actions[row] = own[best_with_visits(root, edges, logits, noise[row], most_visits)].action
        softmax(logits[: len(own)])
        for index in range(len(own)):
            action = own[index].action
            weights[row, action], visits[row, action] = logits[index], own[index].visits
            action_values[row, action] = q_values[index] - root.earned


@functools.cache
def descending(engine: Engine) -> Callable[..., int]:
    rules, rewards = engine.rules, engine.rewards

    @kernel
    def descend(
        trees: Structs,
        nodes: Structs,
        edges: Structs,
        paths: Structs,
        slots: NDArray[np.int32],
        noise: Floats,
        settings: Struct,
        scratch: Floats,
        worlds: States,
        masks: NDArray[np.int8],
        rows: Integers,
    ) -> int:
        """Follow each tree in its row of `worlds`, until the game ends or reaches a position that the tree lacks.

        Those new leaves are moved to the front of `worlds`, with their masks and their trees' rows. Returns how many.
        """
        logits, q_values, leaves = scratch[0], scratch[1], 0
        for row in range(len(trees)):
            tree, state, table = trees[row], worlds[row], slots[row]
            # What each seat has learned since the root. In TriPeaks only the first counts.
            known_to_first = known_to_second = number = tree.depth = 0
            while tree.nodes and number >= 0 and not state.over:
                node, choice = nodes[row, number], 0
                if node.edges > 1:
                    improve_logits(node, edges, settings, logits, q_values)
                    if number:
                        choice = _choose_within(node, edges, logits)
                    else:
                        choice = best_with_visits(node, edges, logits, noise[row], tree.sweep)
                paths[row, tree.depth].node, paths[row, tree.depth].edge = number, node.first_edge + choice
                tree.depth += 1
                action = int64(edges[node.first_edge + choice].action)
                rules.play(state, action)
                known_to_first = fold(fold(known_to_first, action), rules.chance_seen(state, 0))
                if rules.SEATS > 1:
                    known_to_second = fold(fold(~known_to_second, action), rules.chance_seen(state, 1))
                key = known_to_second if state.to_move else known_to_first
                slot = key & (len(table) - 1)
                while table[slot] and nodes[row, table[slot]].key != key:
                    slot = (slot + 1) & (len(table) - 1)
                number = int64(table[slot]) or -1
                if number < 0 and not state.over:
                    table[slot], nodes[row, tree.nodes].key = tree.nodes, key
            seat = int64(state.to_move)
            earned = rewards.earned(state, seat, 0, False)
            if state.over:
                _add_result(tree, nodes[row], edges, paths[row], seat, np.float64(earned))
                continue
            leaf = nodes[row, tree.nodes]
            leaf.seat, leaf.earned = seat, earned
            tree.nodes += 1
            masks[leaves][:] = 0
            rules.fill_mask(state, masks[leaves])
            _list_moves(leaf, edges, masks[leaves], settings)
            if leaves < row:
                copy_record(worlds[leaves], state)
            rows[leaves] = row
            leaves += 1
        return leaves

    return descend


@kernel
def begin_round(trees: Structs, nodes: Structs, settings: Struct, keys: Integers) -> None:
    """Give each tree the key of its next world.

    All the contenders of a sweep meet the same world, so that the luck of the cards cancels between them.
    """
    for row in range(len(trees)):
        if trees[row].nodes:
            _count_visit(trees[row], nodes[row, 0].edges, settings)
        keys[row] = fold(trees[row].key, trees[row].sweep)


@kernel
def fill_noise(trees: Structs, scale: float, noise: Floats) -> None:
    for row in range(len(trees)):
        for index in range(noise.shape[1]):
            chance = max(uniform(fold(~trees[row].key, index)), 1e-300)
            noise[row, index] = -scale * math.log(-math.log(chance))
