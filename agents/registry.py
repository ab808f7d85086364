"""Every built-in bot and every network, each declared once. Code is named and not imported, so that it loads on use.

A numbered bot never changes, since papers cite it and its row's weights were trained on the code that it names.
A new version is a new row.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Search:
    """A search on learned values: its module, its default number of samples, and the settings of its `new_scratch`."""

    module: str
    samples: int
    settings: Mapping[str, float] = field(default_factory=dict)
    #: A module whose `rate` takes over once the cards that are still to come are few enough to go through.
    ending: str = ""


@dataclass(frozen=True)
class BuiltIn:
    """A row has a `script`, a `factory` or `weights`."""

    #: A module in each game's room with the kernel `choose`.
    script: str = ""
    #: What makes the bot, from whichever of `game`, `seed` and the options it names.
    factory: str = ""
    #: A folder of `shipped/<game>/`, whose `policy.json` names its network.
    weights: str = ""
    #: By game and network, the search on top of those weights or of a user's own.
    searches: Mapping[tuple[str, str], Search] = field(default_factory=dict)
    both_games: bool = True
    #: For a bot that calls a server, the options that say only how that is reached. No report's name has them.
    incidental: tuple[str, ...] = ()


_EXPECTIMAX = "peaktower.agents.searches.expectimax"
_PLAYOUTS = "peaktower.agents.searches.playouts"
_LAST_CARDS, _LAST_DRAWS = "peaktower.agents.tripeaks.last_cards", "peaktower.agents.tower_poker.last_draws"
_HEURISTIC_PLAYOUTS = Search("peaktower.agents.v1.heuristic_playouts", samples=256)

BOTS = {
    "random": BuiltIn(factory="peaktower.agents.compiled:RandomBot"),
    "greedy": BuiltIn(script="greedy"),
    "heuristic": BuiltIn(script="heuristic"),
    "search": BuiltIn(factory="peaktower.agents.searches.rollouts:RolloutBot"),
    "tree-search": BuiltIn(factory="peaktower.agents.searches.tree:TreeSearchBot"),
    "nash": BuiltIn(factory="peaktower.agents.exact.nash:NashBot", both_games=False),
    "response-search": BuiltIn(factory="peaktower.agents.tower_poker.response:ResponseSearch", both_games=False),
    "chat": BuiltIn(
        factory="peaktower.agents.chat.bot:ChatBot",
        incidental=("url", "key_variable", "at_once", "timeout", "patience"),
    ),
    "ppo-v1": BuiltIn(weights="ppo-v1"),
    "ppo-v2": BuiltIn(weights="ppo-v2"),
    "cards-v1": BuiltIn(weights="cards-v1"),
    "value-v1": BuiltIn(weights="value-v1"),
    "value-v2": BuiltIn(weights="value-v2"),
    "best-v1": BuiltIn(
        weights="value-v1",
        searches={
            ("tripeaks", "value"): Search(_EXPECTIMAX, samples=1000, settings={"margin": 16.0}),
            ("tower-poker", "value"): _HEURISTIC_PLAYOUTS,
        },
    ),
    "best-v2": BuiltIn(
        weights="value-v2",
        searches={
            ("tripeaks", "value"): Search(_EXPECTIMAX, samples=8000, settings={"margin": 48.0, "scale": 16.0}),
            ("tower-poker", "actor-critic"): Search(_PLAYOUTS, samples=240),
            ("tower-poker", "value"): _HEURISTIC_PLAYOUTS,
        },
    ),
    "best-v3": BuiltIn(
        weights="value-v2",
        searches={
            ("tripeaks", "value"): Search(_EXPECTIMAX, 8000, {"margin": 48.0, "scale": 16.0}, _LAST_CARDS),
            ("tower-poker", "actor-critic"): Search(_PLAYOUTS, 240, {"wide": True}, _LAST_DRAWS),
            ("tower-poker", "value"): replace(_HEURISTIC_PLAYOUTS, ending=_LAST_DRAWS),
        },
    ),
}
#: What each plain name stands for.
NEWEST = {"cards": "cards-v1", "ppo": "ppo-v2", "value": "value-v2", "best": "best-v3"}
#: The built-in bots that play both games by themselves.
NAMES = (*(name for name, row in BOTS.items() if row.both_games and not row.incidental), *NEWEST)

#: By the name in a `policy.json`, what makes a bot of the weights. It is called as a user's own would be, with
#: whichever of `game`, `arrays`, `observation`, `weights`, `seed` and the options it names.
NETWORKS = {
    "afterstates": "peaktower.agents.networks.afterstates:AfterstateBot",
    "flat": "peaktower.agents.networks.flat:FlatBot",
    "moves": "peaktower.agents.v1.network:MovesBot",
    "value": "peaktower.agents.networks.value:ValueBot.from_weights",
    "actor-critic": "peaktower.agents.networks.value:ValueBot.from_weights",
    "onnx": "peaktower.agents.networks.portable:OnnxBot.from_weights",
    "table": "peaktower.agents.exact.table:TableBot.from_weights",
}
