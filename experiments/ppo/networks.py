"""The networks that PPO trains. Each is played by the bot of the same name in the agents' registry."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from peaktower.agents.networks.sparse import MAX_WIDTH
from peaktower.experiments.afterstates import AfterstateNetwork
from peaktower.experiments.flat import FlatNetwork
from peaktower.experiments.policy import MoveNetwork, PolicyNetwork


@dataclass(frozen=True)
class Network:
    #: From the game, the observation's options and the width.
    make: Callable[[str, Mapping[str, bool], int], PolicyNetwork]
    #: The observation's options that it needs, and those that it may be given.
    needs: tuple[str, ...] = ()
    takes: tuple[str, ...] = ()
    max_width: int = 4096
    needs_full_size: bool = True


NETWORKS = {
    "afterstates": Network(
        lambda game, _, width: AfterstateNetwork(game, width), needs=("afterstates",), max_width=MAX_WIDTH
    ),
    "moves": Network(lambda game, _, width: MoveNetwork(game, width), takes=("lookahead",)),
    "flat": Network(FlatNetwork, takes=("lookahead", "recall"), needs_full_size=False),
}
