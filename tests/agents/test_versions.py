"""Papers cite the versioned names, so their play is fixed. New weights, features or search need a new name."""

import hashlib

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.weights import SHIPPED
from peaktower.envs import TowerPoker, TriPeaks, Views


@pytest.mark.parametrize(
    ("name", "mode", "count", "digest"),
    [
        ("ppo-v1", None, 40, "4bb854e8a34d8489"),
        ("ppo-v1", "classic", 40, "2d68cd5798f5bb55"),
        ("ppo-v1", "wild", 40, "b31188a96ef56088"),
        ("ppo-v1", "split", 40, "b31188a96ef56088"),
        ("ppo-v1", "random", 40, "b31188a96ef56088"),
        ("value-v1", None, 40, "6a61d1c820fc92dd"),
        ("value-v1", "classic", 10, "cddfb1bdec407dd9"),
        ("value-v1", "random", 10, "648499af1f18e638"),
        ("best-v1", None, 10, "c6e111d6bafcbad3"),
        ("best-v1", "classic", 1, "f79f1fb33f0ef8dc"),
        ("best-v1", "wild", 1, "41735ab5ada79846"),
    ],
)
def test_the_play_of_a_version_never_changes(name, mode, count, digest):
    games = [TowerPoker(mode, seed=seed) if mode else TriPeaks(seed=seed) for seed in range(count)]
    bot = load(games[0].name, name)
    while going := [game for game in games if not game.over]:
        actions = bot.act_batch(Views.of([game.view() for game in going]), np.arange(len(going)))
        for game, action in zip(going, actions, strict=True):
            game.play(action)
    assert hashlib.sha256(repr([game.history for game in games]).encode()).hexdigest()[:16] == digest


def test_shipped_weights_are_small():
    sizes = [file.stat().st_size for file in SHIPPED.glob("*/*/policy.npz")]
    assert len(sizes) == 4
    assert max(sizes) < 3_000_000
