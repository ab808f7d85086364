"""The `best` bot: the shipped values with search on top. Each game has a module for each version's search."""

import threading
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peaktower.agents.budget import MAX_SAMPLES, Budget
from peaktower.agents.calibration import TowerCorrection
from peaktower.agents.games import ValueSearch, bots_of
from peaktower.agents.kernel_types import Struct, Structs
from peaktower.agents.value import RatedMove, ValueBot, from_arrays, has_actor, ranked
from peaktower.agents.versions import NEWEST, pinned
from peaktower.agents.weights import SHIPPED, SavedWeights
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction, checked_batch
from peaktower.envs.game import View
from peaktower.envs.state import Integers, State
from peaktower.evaluators.keys import Keys

# Against the time, the search starts small and is repeated with this many times the samples while that should fit.
_FIRST_SAMPLES, _GROWTH = 16, 3

# Each thread's scratch memory, by search and by the network's size. It is too large to make for every move.
_scratches = threading.local()


class BestBot(ValueBot):
    def __init__(
        self,
        game: str,
        network: Structs,
        seed: int | None = 0,
        correction: TowerCorrection | None = None,
        *,
        samples: int | None = None,
        seconds: float | None = None,
        version: int = NEWEST,
    ) -> None:
        super().__init__(game, network, seed, correction)
        self.version = version
        self.budget = Budget(self._search.DEFAULT_SAMPLES, samples, seconds)

    @property
    def _search(self) -> ValueSearch:
        return bots_of(self.game).search_for(self.version, has_actor(self.network.dtype))

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        masks = views.action_mask
        actions = masks.argmax(axis=1)
        for row in np.flatnonzero(masks.sum(axis=1) > 1).tolist():
            work, count = self._think(views, row, int(keys[row]), thorough=False)
            actions[row] = work["action"][work["merit"][:count].argmax()]
        return actions

    @checked_batch
    def action_values(self, views: Views, keys: Keys | None = None) -> ByAction:
        assert keys is not None
        merits = np.full((len(views), views.view_type.engine.rules.ACTIONS), np.nan, np.float32)
        for row, key in enumerate(keys.tolist()):
            work, count = self._think(views, row, key, thorough=True)
            merits[row, work["action"][:count]] = work["merit"][:count]
        return merits

    def rate(self, view: View[Any], key: int) -> list[RatedMove]:
        self.check_variant(view.states)
        return ranked(*self._think(Views.of([view]), 0, key, thorough=True))

    def _think(self, views: Views, row: int, key: int, *, thorough: bool) -> tuple[Struct, int]:
        """A workspace that holds the ratings of the legal moves, and their number."""
        budget, state, rules = self.budget, views.states[row], views.view_type.engine.rules
        seconds = budget.allowance(views, row, (rules.MAX_MOVES - int(state["moves"])) // rules.SEATS)
        if seconds is None:
            return self._rate_moves(state, key, budget.samples or budget.default_samples, thorough)
        began, most = budget.now(), budget.samples or MAX_SAMPLES
        samples = min(_FIRST_SAMPLES, most)
        while True:
            ratings = self._rate_moves(state, key, samples, thorough)
            if samples == most or (budget.now() - began) * _GROWTH >= seconds:
                return ratings
            samples = min(samples * _GROWTH, most)

    def _rate_moves(self, state: State, key: int, samples: int, thorough: bool) -> tuple[Struct, int]:
        search = self._search
        work, scratches = self._rater.workspace(self.network.dtype), vars(_scratches).setdefault("by_kind", {})
        if (search, work) not in scratches:
            scratches[search, work] = search.new_scratch(work)
        scratch = scratches[search, work]
        return scratch.root[0], search.rate_moves(self.network[0], scratch, state, key, samples, thorough)


def _create(
    version: int,
    game: str,
    seed: int | None = 0,
    *,
    samples: int | None = None,
    seconds: float | None = None,
    values: str | Path | None = None,
) -> BestBot:
    """`values` is the folder of a `value` run to search with, in place of the shipped network."""
    weights = SavedWeights.load(game, SHIPPED / game / pinned("value", version) if values is None else values)
    if weights.description.kind != "value":
        raise ValueError(f"{values} holds a {weights.description.kind} policy, not learned values")
    network, correction = from_arrays(game, weights.arrays), weights.description.tower_correction
    return BestBot(game, network, seed, correction, samples=samples, seconds=seconds, version=version)


version_1, version_2 = partial(_create, 1), partial(_create, 2)
