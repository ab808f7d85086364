"""The trees of a search, and the kernels that grow each of them by one leaf a round."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Floats, Structs, record_dtype
from peaktower.agents.searches import nodes
from peaktower.agents.searches.nodes import EDGE, INFINITY, NEVER, NODE, ROOT_SWEEP, TREE, Tree
from peaktower.envs.engine import Engine
from peaktower.envs.layout import AFRESH, Observations
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tower_poker.beliefs import Beliefs, sample_believed
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_present, copy_record
from peaktower.evaluators.keys import Keys, fold

#: One step of a path: a node of the tree, and the number of the edge among all.
STEP = record_dtype(node=np.int32, edge=np.int32)

#: The most roots times simulations of one search. Each takes up to 1.8 kB in tower poker, and 0.4 kB in TriPeaks.
MAX_NODES = 2_000_000
# A slot keeps these bits of a node's key above its number, so that other nodes need seldom be fetched to rule them out.
_TAG = (1 << 31) - (1 << MAX_NODES.bit_length())


class Forest(NamedTuple):
    """The memory of one search of N roots. Most of the room for edges is never touched, and so costs nothing."""

    settings: Structs  # of one row, since numba takes microseconds to tell the type of a lone record
    trees: Structs
    #: (simulations + 1, N), so that a round's new leaves lie side by side.
    nodes: Structs
    #: The legal moves of all the nodes, with the evaluator's logits, and the edges of those that have been entered.
    actions: NDArray[np.int16]
    logits: Floats
    edges: Structs
    paths: Structs
    #: For each tree, a hash table of its nodes' numbers that is at most half full. The root's 0 marks a free slot.
    slots: NDArray[np.int32]
    noise: Floats
    scratch: Floats
    #: The trees that have a new leaf, in order.
    grown: Integers


def planted(keys: Keys, settings: Structs, rules: ModuleType) -> Forest:
    count, simulations = len(keys), settings["simulations"].item()
    trees, moves = np.zeros(count, TREE), count * (simulations + 1) * rules.MOST_LEGAL
    trees["key"], trees["sweep"], trees["sampled"], trees["shown"] = keys, ROOT_SWEEP, NEVER, NEVER
    return Forest(
        settings,
        trees,
        nodes=np.empty((simulations + 1, count), NODE),
        actions=np.empty(moves, np.int16),
        logits=np.empty(moves, np.float32),
        edges=np.empty(moves, EDGE),
        paths=np.empty((count, min(simulations + 1, rules.MAX_MOVES)), STEP),
        slots=np.zeros((count, 2 << (simulations - 1).bit_length()), np.int32),
        noise=np.zeros((count, rules.MOST_LEGAL), np.float32),
        scratch=np.empty(rules.MOST_LEGAL, np.float32),
        grown=np.empty(count, np.int64),
    )


@kernel(forceinline=True)
def _choose(forest: Forest, row: int, number: int) -> int:
    """Lengthen a tree's path by a move of this node. Returns the action."""
    tree, node, settings, scratch = forest.trees[row], forest.nodes[number, row], forest.settings[0], forest.scratch
    if not node.visits:
        node.first_edge, node.tried = settings.edges_used, 0
        settings.edges_used += node.moves
    own, choice = forest.edges[node.first_edge : node.first_edge + node.moves], 0
    if not node.visits:
        nodes.add_edges(own, forest.actions[node.first_move :], forest.logits[node.first_move :], scratch)
    if len(own) > 1 and number:
        choice = nodes.choose_within(node, own, settings, scratch)
    elif len(own) > 1:
        choice = nodes.choose_at_root(tree, node, own, settings, scratch, forest.noise[row])
    step = forest.paths[row, tree.depth]
    step.node, step.edge = number, node.first_edge + choice
    tree.depth += 1
    node.tried |= 1 << choice
    return int64(own[choice].action)


@kernel(forceinline=True)
def _find(forest: Forest, row: int, key: int) -> int:
    """The number of a tree's node with this key. If there is none, the next node gets the key, and it returns 0."""
    table, own = forest.slots[row], forest.nodes[:, row]
    slot, tag = key & (len(table) - 1), (key >> 32) & _TAG
    while table[slot]:
        number = table[slot] & ~_TAG
        if (table[slot] & _TAG) == tag and own[number].key == key:
            return number
        slot = (slot + 1) & (len(table) - 1)
    number = forest.trees[row].nodes
    table[slot], own[number].key = tag | number, key
    return 0


@kernel(forceinline=True)
def _add_result(forest: Forest, row: int, seat: int, result: float) -> None:
    """Credit a tree's path with a seat's final return. The other seat's is its opposite."""
    for step in forest.paths[row, : forest.trees[row].depth]:
        node, edge = forest.nodes[step.node, row], forest.edges[step.edge]
        edge.total += result if node.seat == seat else -result
        edge.visits += 1
        edge.mean = edge.total / edge.visits
        node.visits += 1


@functools.cache
def descending(engine: Engine) -> Callable[..., int]:
    rules, rewards, tokens = engine.rules, engine.rewards, engine.observation.tokens

    @kernel(forceinline=True)
    def sample_world(tree: Tree, root: State, beliefs: Beliefs | None, row: int, world: State) -> None:
        """All the contenders of a sweep meet the same world, so that the luck of the cards cancels between them."""
        tree.sampled, tree.world_key = tree.sweep, fold(tree.key, tree.sweep)
        copy_record(world, root)
        if beliefs is None:
            rules.sample(world, tree.world_key)
        else:
            sample_believed(world, beliefs[row], tree.world_key)

    @kernel(forceinline=True)
    def follow(forest: Forest, row: int, state: State) -> None:
        """Play a tree's moves in its world, until the game ends or reaches a position that the tree lacks."""
        # What each seat has learned since the root. In TriPeaks only the first counts.
        known_to_first = known_to_second = number = forest.trees[row].depth = 0
        while forest.trees[row].nodes:
            action = _choose(forest, row, number)
            rules.play(state, action)
            known_to_first = fold(fold(known_to_first, action), rules.chance_seen(state, 0))
            if rules.SEATS > 1:
                known_to_second = fold(fold(~known_to_second, action), rules.chance_seen(state, 1))
            key = known_to_second if state.to_move else known_to_first
            number = 0 if state.over else _find(forest, row, key)
            if not number:
                break

    @kernel(forceinline=True)
    def observe(tree: Tree, world: State, leaf: State, seen: Structs, out: Any) -> None:
        """Add the few moves that led to a leaf to what its mover has `seen` of the world."""
        seat = int64(leaf.to_move)
        if tree.shown[seat] != tree.sweep:
            if seat != world.to_move:
                rules.sample_past(world, tree.world_key)
            if tree.shown[seat] == NEVER:
                tokens.update(world, seat, AFRESH, seen[seat])
            else:
                tokens.resample(world, seat, seen[seat])
            tree.shown[seat] = tree.sweep
        copy_record(out, seen[seat])
        tokens.update(leaf, seat, world.moves, out)

    @kernel
    def descend(
        forest: Forest,
        roots: States,
        beliefs: Beliefs | None,
        with_pasts: bool,
        worlds: States,
        leaves: States,
        masks: NDArray[np.int8],
        seen: Structs | None,
        cards: Observations,
    ) -> int:
        """Find each tree's next leaf, unless its game ends first. Returns how many there are.

        It writes their masks, and their positions to `leaves`. Given room for what each seat has `seen` of each
        world, it writes their `cards` in place of the positions.
        """
        count, settings = 0, forest.settings[0]
        for row, tree in enumerate(forest.trees):
            if tree.nodes:
                nodes.count_visit(tree, forest.nodes[0, row].moves, settings)
            if tree.sampled != tree.sweep:
                sample_world(tree, roots[row], beliefs, row, worlds[row])
                if with_pasts:
                    rules.sample_past(worlds[row], tree.world_key)
            state = leaves[count if seen is None else 0]
            if seen is None:
                copy_record(state, worlds[row])
            else:
                copy_present(state, worlds[row])
            follow(forest, row, state)
            seat = int64(state.to_move)
            earned = rewards.earned(state, seat, 0, False)
            if state.over:
                _add_result(forest, row, seat, np.float64(earned))
                continue
            leaf = forest.nodes[tree.nodes, row]
            leaf.seat, leaf.earned, leaf.visits, leaf.first_move = seat, earned, 0, settings.moves_used
            leaf.moves = rules.list_actions(state, forest.actions[leaf.first_move :])
            settings.moves_used += leaf.moves
            tree.nodes += 1
            rules.fill_mask(state, masks[count])
            if seen is not None:
                observe(tree, worlds[row], state, seen[row], cards[count].view(tokens.RECORD)[0])
            forest.grown[count] = row
            count += 1
        return count

    return descend


@kernel
def back_up(forest: Forest, logits: Floats, values: Floats) -> int:
    """Take the evaluator's answers for the new leaves. Returns the first that cannot be right, or -1."""
    for leaf, value in enumerate(values):
        row, given = forest.grown[leaf], logits[leaf]
        node = forest.nodes[forest.trees[row].nodes - 1, row]
        has_move, is_sound = False, abs(value) <= forest.settings[0].most_value
        for move in range(np.uint32(node.first_move), np.uint32(node.first_move + node.moves)):
            forest.logits[move] = logit = given[np.uint16(forest.actions[move])]
            has_move, is_sound = has_move | (logit > -INFINITY), is_sound & (logit < INFINITY)
        if not (has_move and is_sound):
            return leaf
        node.value = node.earned + value
        _add_result(forest, row, node.seat, np.float64(node.value))
    return -1


@kernel
def conclude(
    forest: Forest,
    rows: Integers,
    actions: Integers,
    weights: Floats,
    shares: Floats,
    action_values: Floats,
    visits: Integers,
) -> None:
    """Fill in these `rows` with each root's move, and by action its improved policy, returns to come and visits.

    `shares` are the returns times the policy.
    """
    logits = forest.scratch
    for tree, row in enumerate(rows):
        root = forest.nodes[0, tree]
        own = forest.edges[root.first_edge : root.first_edge + root.moves]
        untried, most_visits = nodes.improve_logits(root, own, forest.settings[0], nodes.all_of(own), logits), 0
        for edge in own:
            most_visits = max(most_visits, edge.visits)
        actions[row] = own[nodes.best_of(nodes.with_visits(own, most_visits), logits, forest.noise[tree])].action
        nodes.softmax(logits[: len(own)])
        for index, edge in enumerate(own):
            place, to_come = (row, edge.action), (edge.mean if edge.visits else untried) - root.earned
            weights[place], action_values[place], visits[place] = logits[index], to_come, edge.visits
            shares[place] = logits[index] * to_come
