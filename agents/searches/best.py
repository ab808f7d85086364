"""The `best` bots: learned values with a search on top, which a row of the registry names."""

import importlib
import threading
from typing import Any, Protocol

import numpy as np

from peaktower.agents.budget import MAX_SAMPLES, Budget
from peaktower.agents.endings import Ending, Searcher
from peaktower.agents.kernel_types import Struct
from peaktower.agents.networks.value import Ratings, ValueBot, from_arrays, ranked
from peaktower.agents.networks.weights import SavedWeights
from peaktower.agents.registry import Search
from peaktower.agents.searches.bot import SearchBot
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction, blank_values
from peaktower.envs.game import View
from peaktower.envs.state import Integers, State
from peaktower.evaluators.keys import Keys

# Against the time, the search starts small and is repeated with this many times the samples while that should fit.
_FIRST_SAMPLES, _GROWTH = 16, 3

# Each thread's scratch memory, by search and by the network's size. It is too large to make for every move.
_scratches = threading.local()


class SearchModule(Protocol):
    def new_scratch(self, work: np.dtype[np.void], **settings: float) -> Any: ...
    def rate_moves(self, network: Struct, scratch: Any, view: State, key: int, samples: int, thorough: bool) -> int: ...


class EndingModule(Protocol):
    def rate(
        self, network: Struct, view: State, key: int, samples: int, thorough: bool, search: Searcher
    ) -> Ending | None: ...


class BestBot(SearchBot, ValueBot):
    def __init__(
        self,
        weights: SavedWeights,
        search: Search,
        seed: int | None = 0,
        *,
        samples: int | None = None,
        seconds: float | None = None,
    ) -> None:
        game, name = weights.game, weights.description.network
        super().__init__(
            game, from_arrays(game, weights.arrays, name), seed, weights.description.tower_correction, name
        )
        self.search, self.budget = search, Budget(search.samples, samples, seconds)
        for module in filter(None, (search.module, search.ending)):
            importlib.import_module(module)  # now, and not on a clock

    def find(self, views: Views, keys: Keys, *, thorough: bool) -> tuple[Integers, ByAction]:
        actions, values = np.empty(len(views), np.int64), blank_values(views)
        for row, key in enumerate(keys.tolist()):
            work, count, _ = self._think(views, row, key, thorough=thorough)
            actions[row] = work["action"][work["q_value"][:count].argmax()]
            values[row, work["action"][:count]] = work["q_value"][:count]
        return actions, values

    def rate(self, view: View[Any], key: int) -> Ratings:
        self.check_variant(view.states)
        return ranked(*self._think(Views.of([view]), 0, key, thorough=True))

    def _think(self, views: Views, row: int, key: int, *, thorough: bool) -> tuple[Struct, int, Ending | None]:
        """A workspace that holds the values of the legal moves, their number, and any ending that gave them."""
        budget, state, rules = self.budget, views.states[row], views.view_type.engine.rules
        seconds = budget.allowance(views, row, (rules.MAX_MOVES - int(state["moves"])) // rules.SEATS)
        if seconds is None:
            return self._rate_moves(state, key, budget.samples or budget.default_samples, thorough)
        began, most = budget.now(), budget.samples or MAX_SAMPLES
        samples = min(_FIRST_SAMPLES, most)
        while True:
            work, count, ending = self._rate_moves(state, key, samples, thorough)
            if (ending and ending.belief) or samples == most or (budget.now() - began) * _GROWTH >= seconds:
                return work, count, ending
            samples = min(samples * _GROWTH, most)

    def _rate_moves(self, state: State, key: int, samples: int, thorough: bool) -> tuple[Struct, int, Ending | None]:
        def search(samples: int) -> dict[int, float]:
            work, count = self._search(state, key, samples, thorough=True)
            return dict(zip(work["action"][:count].tolist(), work["estimate"][:count, 0].tolist(), strict=True))

        if self.search.ending:
            endings: EndingModule = importlib.import_module(self.search.ending)
            if ending := endings.rate(self.network[0], state, key, samples, thorough, search):
                return *self._beside_network(state, ending), ending
        return *self._search(state, key, samples, thorough), None

    def _search(self, state: State, key: int, samples: int, thorough: bool) -> tuple[Struct, int]:
        module: SearchModule = importlib.import_module(self.search.module)
        work, scratches = self.model.workspace(self.network.dtype), vars(_scratches)
        if (kind := (module, work, *self.search.settings.items())) not in scratches.setdefault("by_kind", {}):
            scratches["by_kind"][kind] = module.new_scratch(work, **self.search.settings)
        scratch = scratches["by_kind"][kind]
        return scratch.root[0], module.rate_moves(self.network[0], scratch, state, key, samples, thorough)

    def _beside_network(self, state: State, ending: Ending) -> tuple[Struct, int]:
        """Of equal moves the network's favourite is played, which leaves an opponent the most room to go wrong."""
        work = self.new_workspace()
        count = self.model.rate_moves(self.network[0], work, state)
        estimates, q_values = work["estimate"][:count, 0], work["q_value"][:count]
        values = np.array([ending.values[action] for action in work["action"][:count].tolist()])
        estimates[:] = values
        places = np.lexsort((-q_values, -values)).argsort()
        q_values[:] = estimates - places * np.spacing(estimates.max())
        return work, count
