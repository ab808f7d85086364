"""The ids by which a bot with memory tells its games apart. Each seat of each game gets one of its own.

An id is a game's row, or in a match its deal, plus a multiple of `ROWS`, its *lane*.
"""

import threading

from peaktower.envs.state import Integers
from peaktower.evaluators.keys import Keys, fold_many

ROWS = 1 << 30
#: A match numbers its games within so many lanes. The first such lanes are never handed out.
MATCH_LANES = 1 << 13

_lock, _next_lane = threading.Lock(), MATCH_LANES


def new_lanes(count: int = 1) -> int:
    """The first id of so many lanes that no game in this process has used."""
    global _next_lane
    with _lock:
        first = _next_lane if (_next_lane + count) * ROWS < 1 << 63 else MATCH_LANES
        _next_lane = first + count
    return first * ROWS


def ids_from(keys: Keys, rows: Integers) -> Integers:
    """Lanes at random, for a pure function that cannot count its games. Two folds cannot be undone to give a key."""
    return (fold_many(keys, -1) ^ fold_many(keys, -2)) & ((1 << 63) - ROWS) | rows
