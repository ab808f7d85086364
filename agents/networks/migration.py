"""Weights that earlier releases stored, in today's form. No other code knows how they differed."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The fingerprints of the rules in 0.1.0, whose files name none.
FIRST_RULES = {"tripeaks": "b22e40329c00b4f9", "tower-poker": "0b321b1e057d89a7"}
#: What the plain names of bots meant in 0.1.0, whose files name no versions.
FIRST_VERSIONS = {"ppo": "ppo-v1", "value": "value-v1", "best": "best-v1"}

# The inputs of the two value networks of width 128 were fingerprinted in another way.
_INPUTS = {b"b9974b1ea258d936": b"3761a8dfe68db330", b"8b88d8f41f2ef243": b"e221d4827810d1f5"}


def description(fields: dict[str, Any], layers: Collection[str]) -> dict[str, Any]:
    """Format 1 named the training method, so the network must be told from the names of its layers."""
    method, has_actor = fields.get("kind"), "move_bias" in layers
    networks = {
        "ppo": "afterstates" if has_actor else "flat" if "input.bias" in layers else "moves",
        "value": "actor-critic" if has_actor else "value",
        "exact": "table",
    }
    return fields | {
        "network": networks.get(str(method), f"peaktower.agents.{method}:from_weights"),
        "rules": fields.get("rules") or FIRST_RULES.get(str(fields.get("game"))),
    }


def arrays(stored: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    if "inputs_fingerprint" in stored and (now := _INPUTS.get(stored["inputs_fingerprint"].tobytes())):
        return stored | {"inputs_fingerprint": np.frombuffer(now, np.uint8)}
    return stored
