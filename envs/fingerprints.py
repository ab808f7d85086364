"""What tells one version of a game's rules from another, so that stored work can refuse changed rules."""

import functools
import hashlib

import numpy as np

from peaktower.envs.games import game_spec
from peaktower.evaluators.keys import fold_many

_GAMES = 256


@functools.cache
def rules_fingerprint(game: str) -> str:
    """A digest of some fixed games as the rules play them, so that rewriting their code changes nothing."""
    spec, summary = game_spec(game), hashlib.sha256()
    engine, solitaire = spec.game.engine, spec.seats == 1
    states, keys = np.zeros(_GAMES, engine.rules.STATE), fold_many(0, np.arange(_GAMES))
    kinds = [spec.new(mode=mode) for mode in spec.modes] or [spec.new()]
    for kind, own_states, own_keys in zip(kinds, np.split(states, len(kinds)), np.split(keys, len(kinds)), strict=True):
        engine.deal_all(own_states, kind.state, own_keys)
    while len(rows := np.flatnonzero(~states["over"])):
        masks = engine.action_masks(states)[rows]
        summary.update(masks.tobytes())
        # Playing any card that fits clears many boards. In tower poker, the choice goes round the legal moves.
        skipped = 0 if solitaire else (rows + states["moves"][rows]) % masks.sum(axis=1)
        engine.play_rows(states, rows, (skipped < masks.cumsum(axis=1).T).argmax(axis=0))
    for field in ["score"] if solitaire else ["half_points", "strength"]:
        summary.update(repr(states[field].tolist()).encode())
    return summary.hexdigest()[:16]
