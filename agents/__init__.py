"""Bots, solvers and hints."""

import importlib
from typing import TYPE_CHECKING, Any

from peaktower.agents.loading import load

if TYPE_CHECKING:
    from peaktower.agents.advice import Advice
    from peaktower.agents.advice.exact import exact_values
    from peaktower.agents.advice.hints import basic_hint, hint
    from peaktower.agents.calls import UnavailableError
    from peaktower.agents.chat.bot import ChatBot
    from peaktower.agents.exact.equilibrium import solve_equilibrium
    from peaktower.agents.exact.responses import best_response
    from peaktower.agents.judging.judge import Judge
    from peaktower.agents.networks.afterstates import read_afterstates
    from peaktower.agents.searches.evaluators import PlayoutEvaluator, ValueEvaluator
    from peaktower.agents.searches.tree import SearchResult, TreeSearchBot, tree_search
    from peaktower.agents.tower_poker.endgame import solve_endgame
    from peaktower.agents.tripeaks.solver import solve

__all__ = [
    "Advice",
    "ChatBot",
    "Judge",
    "PlayoutEvaluator",
    "SearchResult",
    "TreeSearchBot",
    "UnavailableError",
    "ValueEvaluator",
    "basic_hint",
    "best_response",
    "exact_values",
    "hint",
    "load",
    "read_afterstates",
    "solve",
    "solve_endgame",
    "solve_equilibrium",
    "tree_search",
]

# Imported on first use, so that an environment's scripted opponent starts quickly.
_MODULES = dict.fromkeys(("basic_hint", "hint"), "advice.hints")
_MODULES |= dict.fromkeys(("SearchResult", "TreeSearchBot", "tree_search"), "searches.tree")
_MODULES |= dict.fromkeys(("PlayoutEvaluator", "ValueEvaluator"), "searches.evaluators")
_MODULES |= {"Advice": "advice", "solve": "tripeaks.solver", "solve_endgame": "tower_poker.endgame"}
_MODULES |= {"read_afterstates": "networks.afterstates", "exact_values": "advice.exact"}
_MODULES |= {"ChatBot": "chat.bot", "UnavailableError": "calls", "Judge": "judging.judge"}
_MODULES |= {"best_response": "exact.responses", "solve_equilibrium": "exact.equilibrium"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
