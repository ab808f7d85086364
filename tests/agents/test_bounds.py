"""Kernels check no bounds, so a wrong index overwrites memory silently. Here they run once with numba's checks on."""

import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from peaktower.agents import best_response, hint, load, solve, solve_endgame, solve_equilibrium
from peaktower.agents.games import bots_of
from peaktower.agents.networks.afterstates import read_afterstates
from peaktower.agents.networks.sparse import INPUTS, MAX_INPUTS, emit, emit_positive
from peaktower.agents.registry import NAMES
from peaktower.agents.searches.best import BestBot
from peaktower.agents.searches.rollouts import RolloutBot
from peaktower.envs import Games, TowerPoker, TriPeaks
from peaktower.evaluators.compiling import kernel
from peaktower.experiments.value.actor_critic import ActorCriticTrainer
from peaktower.experiments.value.self_play import ValueTrainer


def test_an_input_too_many_is_an_error_and_overwrites_nothing():
    records = np.zeros(2, INPUTS)
    for index in range(MAX_INPUTS):
        emit(records[0], index, 1.0)
    before = records.tobytes()
    with pytest.raises(IndexError, match="MAX_INPUTS"):
        emit(records[0], 7, 2.0)
    with pytest.raises(IndexError, match="MAX_INPUTS"):
        emit_positive(records[0], 7, np.ones(1, np.float32))
    assert records.tobytes() == before


@pytest.mark.manual
def test_no_kernel_of_a_bot_leaves_its_arrays(tmp_path):
    # The cache does not tell checked code from unchecked. Without optimisation, compiling is several times quicker.
    settings = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "0"}
    command = [sys.executable, "-W", "ignore", __file__]
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def check_that_an_overrun_is_caught():
    @kernel(forceinline=True)
    def overrun(inputs, place):
        inputs.index[np.uint64(place)] = 1

    # This place is still inside the record, in its next field.
    with pytest.raises(IndexError, match="out of bounds"):
        overrun(np.zeros(1, INPUTS)[0], MAX_INPUTS)


def new_games():
    yield from (TriPeaks(0), TriPeaks(1, all_open=True))
    yield from (TowerPoker(seed=0), TowerPoker("split", seed=1, hand_size=1))
    yield from (TowerPoker(mode, seed=2, hand_size=7, full_board=True) for mode in ("wild", "random"))


def hurried(bot):
    """Unoptimised, the bots' full searches of an endgame with large hands would take minutes."""
    if bot.game == "tower-poker" and isinstance(bot, BestBot):
        bot.search = replace(bot.search, settings={**bot.search.settings, "nodes": 200})
    elif isinstance(bot, RolloutBot):
        bot.budget = replace(bot.budget, seconds=0.002, now=lambda: 0.0)
    return bot


def play_every_bot():
    # Where a bot has versions, its plain name is one of them.
    for name in (name for name in NAMES if f"{name}-v1" not in NAMES):
        options = {"samples": 1} if name == "search" else {"samples": 8} if name.startswith("best") else {}
        for game in new_games():
            bot = hurried(load(game.name, name, **options))
            while not game.over:
                game.play(bot.act(game.view()))


def ask_for_hints_and_solutions():
    assert solve(TriPeaks(0), "score") and solve(TriPeaks(0), "clear")
    for game in new_games():
        adviser = hurried(load(game.name, "best", samples=4))
        while not game.over:
            if isinstance(game, TowerPoker) and not game.hidden_left:
                solve_endgame(game, nodes=200)
            game.play(hint(game.view(), adviser)[0].action)


def solve_a_variant():
    settings = {"towers": 2, "side_size": 1, "ranks": 2, "suits": 2, "hand_size": 1, "mode": "split"}
    best_response(solve_equilibrium(**settings).bot, **settings)
    for game in (TowerPoker(seed=0, hand_size=1, full_board=True), TowerPoker("wild", seed=0, side_size=4, ranks=10)):
        while not game.over:
            game.view().sample(0).view(0).observe(recall=True)
            game.play(game.legal_actions()[0])


def describe_for_training():
    self_plays = {name: ValueTrainer(name, 1e4) for name in (TriPeaks.name, TowerPoker.name)}
    for game in new_games():
        self_play, network = self_plays[game.name], load(game.name, "value-v1").network
        # So much noise plays at random, which reaches positions that no good bot would.
        moves = self_play.play(network, np.repeat(game.states, 3), np.arange(3), td_lambda=0.5)
        parts, _ = self_play.examples(SimpleNamespace(network=network), moves, np.arange(len(moves.actions)))
        # numba does not check the hand-written code that looks up a row of weights for each input.
        features = bots_of(game.name).value.features
        tables = [features.POSITION] if game.name == TriPeaks.name else [features.TOWER] * 5 + [features.WHOLE]
        for part, table in zip(parts.T, tables, strict=True):
            indices = part["index"][np.arange(MAX_INPUTS) < part["count"][:, None]]
            assert 0 <= indices.min() <= indices.max() < table.size


def train_an_actor_and_answer_a_bot():
    games, network = (
        Games.of([game for game in new_games() if game.name == TowerPoker.name]),
        load(TowerPoker.name, "value").network,
    )
    for opponent in None, load(TowerPoker.name, "random"):
        self_play = ActorCriticTrainer(0.003, 0.9, opponent)
        moves = self_play.play(network, games.copy().states, np.arange(len(games)), td_lambda=0.5)
        parts = self_play.examples(SimpleNamespace(network=network), moves, np.arange(len(moves.views)))
        for part, layer in zip(parts.T, ["tower"] * 5 + ["whole"], strict=True):
            indices = part["index"][np.arange(MAX_INPUTS) < part["count"][:, None]]
            assert 0 <= indices.min() <= indices.max() < len(network[layer][0])
    games.play_out([load(TowerPoker.name, "response-search", target="random", guide="greedy", samples=2), "random"])
    for game in new_games():
        read_afterstates(game.name, game.view().observe(afterstates=True)[None])


if __name__ == "__main__":
    check_that_an_overrun_is_caught()
    play_every_bot()
    ask_for_hints_and_solutions()
    solve_a_variant()
    describe_for_training()
    train_an_actor_and_answer_a_bot()
