"""`tree_search`, and the bot that plays by it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peaktower.agents.adapters.modules import ModuleBot, is_module
from peaktower.agents.adapters.players import UsersBot
from peaktower.agents.kernel_types import Floats
from peaktower.agents.networks.evaluating import EvaluatorBot
from peaktower.agents.searches import forest
from peaktower.agents.searches.bot import SearchBot
from peaktower.agents.searches.evaluators import (
    Evaluator,
    Leaves,
    PlayoutEvaluator,
    ValueEvaluator,
    built_in_evaluator,
    calling,
    remembers,
)
from peaktower.envs.arrays import Games, Views
from peaktower.envs.bots import ByAction
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, States
from peaktower.envs.tower_poker.beliefs import checked_beliefs, sample_all_believed
from peaktower.envs.tower_poker.variants import are_resized
from peaktower.evaluators.checks import positive_number, whole_number
from peaktower.evaluators.keys import Keys, fold_many, seed_key

#: The most roots times simulations of one search. Each takes up to 1.2 kB in tower poker, and 0.3 kB in TriPeaks.
MAX_NODES = 2_000_000
# A bot searches about so many nodes at a time, however many games it is given.
_NODES_AT_A_TIME = 100_000
# The least noise. With none, an evaluator that prefers no move would always have the lowest actions tried.
_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class SearchResult:
    """What a search found for N roots. A view with no move to make has action 0, zeros, and action values of NaN."""

    #: (N,) the moves to play.
    actions: Integers
    #: (N, actions) the improved policy, to learn from. Each row adds up to 1 over the legal actions.
    weights: ByAction
    #: (N,) the mover's returns still to come, under that policy.
    values: Floats
    #: (N, actions) the same after each action; NaN where it is illegal. Untried actions share one estimate.
    action_values: ByAction
    #: (N, actions) how many simulations began with each action.
    visits: Integers


def tree_search(
    views: Views,
    evaluate: Evaluator,
    simulations: int = 64,
    *,
    seed: int | None = 0,
    keys: ArrayLike | None = None,
    contenders: int = 16,
    gumbel_scale: float = 1.0,
    value_scale: float = 0.1,
    value_range: float | None = None,
    belief: ArrayLike | None = None,
    **observation: bool,
) -> SearchResult:
    """Search from each view with Gumbel root selection and sequential halving.

    Each simulation plays a world sampled from the view, so the search never sees a hidden card.

    Args:
        views: N views, the roots.
        evaluate: `evaluate(observations, masks)`, for the M new leaves of a round, returns (M, actions) logits and the
            (M,) returns still to come for the seat to move: points in TriPeaks, -1 to 1 in tower poker. In place of
            those two arguments it may name `views` or `games`, and beside them `keys`. It is called at most
            `simulations + 1` times. A torch module is given tensors, and its own `observation`. A loaded `.onnx`
            file or run of a module works too.
        simulations: For each root.
        seed: Each root's luck follows from it, the root's row and its view. `None` takes fresh entropy.
        keys: (N,) in place of the seed, so that a root's result does not depend on its row.
        contenders: The most moves that are tried at a root.
        gumbel_scale: 1 explores, as training needs. 0 plays the best move found.
        value_scale: How much the values count against the logits.
        value_range: The difference in values that counts in full. By default, the spread between each node's moves.
        belief: Tower poker only: weights for the opponent's cards, as in `Views.sample`.
        **observation: The observation's options, such as `history=True`.

    Raises:
        ValueError: Roots times simulations exceed 2,000,000, or the evaluator's answer has the wrong shape, is not
            a number, or is far outside the range of the returns.
    """
    if not isinstance(views, Views):
        raise ValueError(f"a search takes many views, such as games.views(), not a {type(views).__name__}")
    settings = _settings(simulations, contenders, value_scale, value_range)
    if len(views) * settings["simulations"] > MAX_NODES:
        raise ValueError(
            f"a search holds at most {MAX_NODES:,} roots times simulations, not {len(views):,} times {simulations:,}"
        )
    noise_scale = 0 if gumbel_scale == 0 else positive_number(gumbel_scale, 1000, "gumbel_scale")
    if keys is None:  # the position counts too, so that a loop that keeps its seed still explores
        keys = fold_many(fold_many(seed_key(seed, "tree search"), np.arange(len(views))), views.digests)
    root_keys = np.asarray(keys)
    if root_keys.shape != (len(views),) or root_keys.dtype.kind not in "iu":
        raise ValueError(f"{len(views):,} views need as many whole numbers as keys")
    weights = None if belief is None else checked_beliefs(views.states, belief)
    shape, rows = (len(views), views.view_type.engine.rules.ACTIONS), np.flatnonzero(views.can_move)
    found = (
        np.zeros(len(views), np.int64),
        np.zeros(shape, np.float32),
        np.full(shape, np.nan, np.float32),
        np.zeros(shape, np.int64),
    )
    search = _Search(
        views[rows], root_keys[rows], settings, float(noise_scale), None if weights is None else weights[rows]
    )
    evaluate = ModuleBot(views.view_type.name, evaluate) if is_module(evaluate) else evaluate
    observation = (evaluate.observation if isinstance(evaluate, EvaluatorBot) else {}) | observation
    search.run(calling(evaluate, observation), with_pasts=remembers(evaluate, observation))
    own = [whole[rows] for whole in found]
    search.conclude(*own)
    for whole, part in zip(found, own, strict=True):
        whole[rows] = part
    actions, policy, action_values, visits = found
    return SearchResult(actions, policy, np.nansum(policy * action_values, axis=1), action_values, visits)


def _settings(simulations: int, contenders: int, value_scale: float, value_range: float | None) -> Any:
    settings = np.zeros(1, forest.SETTINGS)[0]
    settings["simulations"] = whole_number(simulations, 1, MAX_NODES, "simulations")
    settings["most_contenders"] = whole_number(contenders, 1, 1000, "contenders")
    settings["value_scale"] = positive_number(value_scale, 10**6, "value_scale")
    settings["value_range"] = 0 if value_range is None else positive_number(value_range, 10**6, "value_range")
    return settings


def _joined(parts: list[SearchResult]) -> SearchResult:
    return SearchResult(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class _Search:
    """The memory of one search. Most of the room for edges is never touched, and so costs nothing."""

    def __init__(self, roots: Views, keys: Keys, settings: Any, noise_scale: float, beliefs: Any) -> None:
        self.roots, self.settings, self.beliefs, self.engine = roots, settings, beliefs, roots.view_type.engine
        count, size, rules = len(roots), int(settings["simulations"]) + 1, self.engine.rules
        self.trees = np.zeros(count, forest.TREE)
        self.trees["key"], self.trees["sweep"] = keys, -1
        self.nodes = np.empty((count, size), forest.NODE)
        self.edges = np.empty(count * size * rules.MOST_LEGAL, forest.EDGE)
        self.paths = np.empty((count, min(size, rules.MAX_MOVES)), forest.STEP)
        # For each tree, a hash table of its nodes' numbers that is at most half full. The root's 0 marks a free slot.
        self.slots = np.zeros((count, 2 << size.bit_length()), np.int32)
        self.noise = np.empty((count, rules.MOST_LEGAL), np.float32)
        self.scratch = np.empty((2, rules.MOST_LEGAL), np.float32)
        forest.fill_noise(self.trees, max(noise_scale, _TIE_BREAK), self.noise)

    def run(self, evaluate: Any, *, with_pasts: bool) -> None:
        if not (count := len(self.roots)):
            return
        descend = forest.descending(self.engine)
        memory = self.trees, self.nodes, self.edges, self.paths
        keys, rows = np.empty((2, count), np.int64)
        # The first round evaluates the roots.
        for _ in range(self.settings["simulations"] + 1):
            forest.begin_round(self.trees, self.nodes, self.settings, keys)
            # New arrays, since the evaluator may keep or change them.
            worlds = np.empty(count, self.roots.states.dtype)
            masks = np.empty((count, self.engine.rules.ACTIONS), np.int8)
            if self.beliefs is None:
                self.engine.sample_all(self.roots.states, keys, worlds)
            else:
                sample_all_believed(self.roots.states, self.beliefs, keys, worlds)
            if with_pasts:
                self.engine.sample_pasts(worlds, keys)
            if leaves := descend(*memory, self.slots, self.noise, self.settings, self.scratch, worlds, masks, rows):
                games = Games(self.roots.view_type.game_type, worlds[:leaves])
                logits, values = evaluate(Leaves(games, masks[:leaves], keys[rows[:leaves]]))
                if (leaf := forest.back_up(*memory, rows[:leaves], logits, values, self.scratch[0])) >= 0:
                    raise ValueError(
                        f"the evaluator's value, or its logits for the legal moves, in row {leaf} are not finite"
                    )

    def conclude(self, *found: Any) -> None:
        forest.conclude(self.trees, self.nodes, self.edges, self.noise, self.settings, self.scratch, *found)


class TreeSearchBot(SearchBot, UsersBot):
    """Plays the move that `tree_search` finds.

    Args:
        game: "tripeaks" or "tower-poker".
        evaluate: An evaluator as `tree_search` takes one. Or a bot's name or run folder: learned values are used as
            they are, and any other bot plays each leaf out. By default it is `value-v2`, and `greedy` in the
            variants that it cannot play.
        seed: For the randomness of `act`.
        simulations: For each move.
        **options: Those of `tree_search`. Here `gumbel_scale` is 0 by default.
    """

    game: str

    def __init__(
        self,
        game: str,
        evaluate: Evaluator | str | None = None,
        seed: int | None = 0,
        *,
        simulations: int = 64,
        **options: Any,
    ) -> None:
        super().__init__(seed)
        self.game, self.simulations = game, whole_number(simulations, 1, MAX_NODES, "simulations")
        self._in_variants = None
        if evaluate is None:
            evaluate, self._in_variants = "value-v2", TreeSearchBot(game, "greedy", simulations=simulations, **options)
        self.evaluate = evaluate if callable(evaluate) else built_in_evaluator(game, evaluate)
        self.options: dict[str, Any] = {"gumbel_scale": 0} | getattr(self.evaluate, "search_options", {}) | options
        # A search of no roots checks the options.
        self.search(Games.of([game_spec(game).new()]).views()[:0], np.zeros(0, np.int64))

    def check_variant(self, states: States) -> None:
        if not self._in_variants and isinstance(self.evaluate, PlayoutEvaluator | ValueEvaluator):
            self.evaluate.bot.check_variant(states)

    def search(self, views: Views, keys: Keys) -> SearchResult:
        """All that the search finds, for any number of views."""
        if self._in_variants and (resized := are_resized(views.states)).any():
            parts = [
                self.search(views[~resized], keys[~resized]),
                self._in_variants.search(views[resized], keys[resized]),
            ]
            places = resized.argsort(kind="stable").argsort()
            return SearchResult(*(array[places] for array in vars(_joined(parts)).values()))
        size = max(_NODES_AT_A_TIME // self.simulations, 1)
        shares = [slice(start, start + size) for start in range(0, max(len(views), 1), size)]
        parts = [
            tree_search(views[rows], self.evaluate, self.simulations, keys=keys[rows], **self.options)
            for rows in shares
        ]
        return _joined(parts)

    def outcome_values(self, views: Views, keys: Keys) -> ByAction:
        """The expected final score or result after each action, as hints give it."""
        to_come = self.action_values(views, keys)
        return (
            (to_come.clip(-1, 1) + 1) / 2
            if game_spec(self.game).seats > 1
            else to_come + views.states["score"][:, None]
        )

    def find(self, views: Views, keys: Keys, *, thorough: bool) -> tuple[Integers, ByAction]:
        found = self.search(views, keys)
        return found.actions, found.action_values
