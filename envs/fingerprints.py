"""What tells one version of a game's rules from another, so that stored work can refuse changed rules."""

import functools
import hashlib

import numpy as np

from peaktower.envs.games import game_type
from peaktower.envs.tower_poker.rules import MODES
from peaktower.evaluators.keys import fold_many

#: The fingerprints of the rules of the first release, whose files name none.
FIRST_RULES = {"tripeaks": "b22e40329c00b4f9", "tower-poker": "0b321b1e057d89a7"}
_GAMES = 256


@functools.cache
def rules_fingerprint(game: str) -> str:
    """A digest of some fixed games as the rules play them, so that rewriting their code changes nothing."""
    kind, numbers = game_type(game), np.arange(_GAMES)
    engine, summary, solitaire = kind.engine, hashlib.sha256(), kind.engine.rules.SEATS == 1
    states = np.zeros(_GAMES, engine.rules.STATE)
    for share, settings in enumerate(variants := [{}] if solitaire else [{"mode": mode} for mode in MODES]):
        rows = np.array_split(numbers, len(variants))[share]
        engine.deal_all(states[rows[0] : rows[-1] + 1], kind(**{"seed": 0} | settings).state, fold_many(0, rows))
    while len(rows := np.flatnonzero(~states["over"])):
        masks = engine.action_masks(states)[rows]
        summary.update(masks.tobytes())
        # Playing any card that fits clears many boards. In tower poker, the choice goes round the legal moves.
        skipped = 0 if solitaire else (rows + states["moves"][rows]) % masks.sum(axis=1)
        engine.play_rows(states, rows, (skipped < masks.cumsum(axis=1).T).argmax(axis=0))
    for field in ["score"] if solitaire else ["half_points", "strength"]:
        summary.update(repr(states[field].tolist()).encode())
    return summary.hexdigest()[:16]
