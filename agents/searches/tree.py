"""`tree_search`, and the bot that plays by it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peaktower.agents.adapters.modules import ModuleBot, is_module
from peaktower.agents.adapters.players import UsersBot
from peaktower.agents.kernel_types import Floats, Structs
from peaktower.agents.networks.evaluating import MOST_RETURN, EvaluatorBot, check_returns
from peaktower.agents.searches import forest
from peaktower.agents.searches.bot import SearchBot
from peaktower.agents.searches.evaluators import (
    Call,
    Evaluator,
    PlayoutEvaluator,
    ValueEvaluator,
    built_in_evaluator,
)
from peaktower.agents.searches.forest import MAX_NODES
from peaktower.agents.searches.nodes import SETTINGS
from peaktower.envs.arrays import Games, Views
from peaktower.envs.bots import ByAction
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, States
from peaktower.envs.tower_poker.beliefs import Beliefs, checked_beliefs
from peaktower.envs.tower_poker.variants import are_resized
from peaktower.evaluators.checks import positive_number, whole_number
from peaktower.evaluators.keys import Keys, fold_many, seed_key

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
    rules = views.view_type.engine.rules
    settings = _settings(simulations, contenders, gumbel_scale, value_scale, value_range, rules.SEATS)
    if len(views) * settings["simulations"].item() > MAX_NODES:
        raise ValueError(
            f"a search holds at most {MAX_NODES:,} roots times simulations, not {len(views):,} times {simulations:,}"
        )
    if keys is None:  # the position counts too, so that a loop that keeps its seed still explores
        keys = fold_many(fold_many(seed_key(seed, "tree search"), np.arange(len(views))), views.digests)
    root_keys = np.asarray(keys)
    if root_keys.shape != (len(views),) or root_keys.dtype.kind not in "iu":
        raise ValueError(f"{len(views):,} views need as many whole numbers as keys")
    beliefs = None if belief is None else checked_beliefs(views.states, belief)
    evaluate = ModuleBot(views.view_type.name, evaluate) if is_module(evaluate) else evaluate
    call = Call(evaluate, (evaluate.observation if isinstance(evaluate, EvaluatorBot) else {}) | observation)
    shape, rows = (len(views), rules.ACTIONS), np.flatnonzero(views.can_move)
    trees = forest.planted(root_keys[rows], settings, rules)
    if len(rows):
        _grow(trees, views[rows], call, None if beliefs is None else beliefs[rows])
    actions, visits = np.zeros(len(views), np.int64), np.zeros(shape, np.int64)
    policy, shares, action_values = np.zeros(shape, "f4"), np.zeros(shape, "f4"), np.full(shape, np.nan, "f4")
    forest.conclude(trees, rows, actions, policy, shares, action_values, visits)
    return SearchResult(actions, policy, shares.sum(axis=1), action_values, visits)


def _settings(
    simulations: int, contenders: int, gumbel_scale: float, value_scale: float, value_range: float | None, seats: int
) -> Structs:
    settings = np.zeros(1, SETTINGS)
    settings["simulations"] = whole_number(simulations, 1, MAX_NODES, "simulations")
    settings["most_contenders"] = whole_number(contenders, 1, 1000, "contenders")
    noise_scale = 0 if gumbel_scale == 0 else positive_number(gumbel_scale, 1000, "gumbel_scale")
    settings["noise_scale"] = max(noise_scale, _TIE_BREAK)
    settings["value_scale"] = positive_number(value_scale, 10**6, "value_scale")
    settings["value_range"] = 0 if value_range is None else positive_number(value_range, 10**6, "value_range")
    settings["most_value"] = MOST_RETURN if seats > 1 else np.finfo(np.float32).max
    return settings


def _grow(trees: forest.Forest, roots: Views, call: Call, beliefs: Beliefs | None) -> None:
    """Evaluate the roots, and then one new leaf of each tree a round."""
    engine, count = roots.view_type.engine, len(roots)
    descend, rules, tokens = forest.descending(engine), engine.rules, engine.observation.tokens
    worlds, leaves = np.empty((2, count), roots.states.dtype)
    reads_cards = call.observes and roots[0].layout(**call.observation).blocks == (tokens.CARDS,)
    seen = np.empty((count, rules.SEATS), tokens.RECORD) if reads_cards else None
    with_pasts = call.remembers and not reads_cards  # for the cards, `descend` samples those that it needs

    def add_leaves() -> None:
        # New arrays, since the evaluator may keep or change them.
        masks, cards = np.zeros((count, rules.ACTIONS), np.int8), np.empty((count, tokens.SIZE), np.int8)
        if not (found := descend(trees, roots.states, beliefs, with_pasts, worlds, leaves, masks, seen, cards)):
            return
        positions = cards[:found] if reads_cards else Games(roots.view_type.game_type, leaves[:found])
        keys = trees.trees["world_key"][trees.grown[:found]] if "keys" in call.named else None
        logits, values = call(positions, masks[:found], keys)
        if (leaf := forest.back_up(trees, logits, values)) >= 0:
            check_returns(values, rules.SEATS)
            raise ValueError(f"the evaluator's value, or its logits for the legal moves, in row {leaf} are not finite")

    for _ in range(trees.settings["simulations"].item() + 1):
        add_leaves()  # which frees its arrays, so that the next round reuses memory that is still in the cache


def _joined(parts: list[SearchResult]) -> SearchResult:
    return SearchResult(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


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
    is_batched = True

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
