"""Papers cite the versioned names, so their play is fixed. New weights, features or search need a new name.

`playthroughs/` holds games of each bot against itself, move by move. Those of `heuristic` and `search` may be
recorded again when these bots are changed on purpose; those of a versioned name never are. An entry
may start after a given opening: left to itself, `ppo-v1` puts no joker where its colour would matter.
"""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.networks.evaluating import EvaluatorBot
from peaktower.agents.networks.value import ValueBot
from peaktower.agents.networks.weights import SHIPPED
from peaktower.envs import TowerPoker, TriPeaks, Views

FOLDER = Path(__file__).parent / "playthroughs"
BOTS = ("heuristic", "search", "ppo-v1", "value-v1", "best-v1", "ppo-v2", "value-v2", "best-v2", "best-v3")
BOTS += ("cards-v1",)
JOKER_MODES = ("wild", "split", "random")
MODES = ("tripeaks", "classic", *JOKER_MODES)


def new_game(mode, seed, opening):
    game = TriPeaks(seed=seed) if mode == "tripeaks" else TowerPoker(mode, seed=seed)
    for move in opening.split():
        game.play(move)
    return game


def choices(bot, views):
    return bot.act_batch(Views.of(views), np.zeros(len(views), np.int64)).tolist()


def record(name, deals):
    """The text of a bot's file, for triples of mode, seed and opening. Modes that play alike share an entry."""
    modes_by_play = defaultdict(list)
    for mode, seed, opening in deals:
        game, moves = new_game(mode, seed, opening), []
        bot = load(game.name, name)
        while not game.over:
            moves.append(game.action_name(*choices(bot, [game.view()])))
            game.play(moves[-1])
        modes_by_play[f"seed {seed}" + (opening and f", after {opening}"), " ".join(moves)].append(mode)
    return "\n".join(
        f"{' '.join(modes)}, {deal}:\n{textwrap.fill(moves, 120)}\n" for (deal, moves), modes in modes_by_play.items()
    )


def playthroughs(name, mode):
    """The recorded moves by seed and opening."""
    text = (FOLDER / f"{name}.txt").read_text()
    entries = re.findall(r"^(.+), seed (\d+)(?:, after (.+))?:\n((?:.+\n)+)", text, re.MULTILINE)
    return {(int(seed), opening): moves.split() for modes, seed, opening, moves in entries if mode in modes.split()}


def are_tied(bot, view, first, second):
    """Whether only rounding tells two moves apart. The value networks round otherwise without fused multiply-add."""
    if isinstance(bot, EvaluatorBot):
        [logits], _ = bot(view.observe(cards=True)[None], view.action_mask[None])
        return logits[first] == pytest.approx(logits[second], abs=1e-3)
    if not isinstance(bot, ValueBot):
        return False
    model = bot.model
    work = np.zeros(1, model.workspace(bot.network.dtype))[0]
    count = model.rate_moves(bot.network[0], work, view.state)
    q_values = dict(zip(work["action"][:count].tolist(), work["q_value"][:count].tolist(), strict=True))
    return q_values[first] == pytest.approx(q_values[second], rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        pytest.param(name, mode, marks=[pytest.mark.manual] * ("best" in name and mode in ("wild", "random")))
        for name in BOTS
        for mode in MODES
    ],
)
def test_a_bot_plays_as_recorded(name, mode):
    recorded = playthroughs(name, mode)
    assert recorded
    for (seed, opening), moves in recorded.items():
        game, views = new_game(mode, seed, opening), []
        for move in moves:
            views.append(game.view())
            game.play(move)
        assert game.over
        bot = load(game.name, name)
        for view, move, chosen in zip(views, moves, choices(bot, views), strict=True):
            expected = view.parse_action(move)
            assert chosen == expected or are_tied(bot, view, chosen, expected), (
                f"seed {seed}, move {len(view.history) + 1}: {view.action_name(chosen)} in place of {move}\n{view}"
            )


@pytest.mark.parametrize("name", BOTS)
def test_the_playthroughs_tell_the_joker_modes_apart(name):
    wild, split, random = (playthroughs(name, mode) for mode in JOKER_MODES)
    shared = wild.keys() & split.keys() & random.keys()
    assert any(wild[deal] != split[deal] != random[deal] != wild[deal] for deal in shared)


def test_shipped_weights_are_small():
    sizes = [file.stat().st_size for file in SHIPPED.glob("*/*/policy.npz")]
    assert len(sizes) == 11
    assert max(sizes) < 3_000_000
