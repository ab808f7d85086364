"""Scripts finish games in one kernel, which must play as their bots do move by move."""

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.compiled import ScriptedBot
from peaktower.envs import Games, IllegalActionError

ALWAYS_DRAWS = """
from peaktower.evaluators import kernel


@kernel
def choose(view, key):
    return 0
"""


def in_python(bot):
    bot.script_for = lambda game: None
    return bot


@pytest.mark.parametrize(
    ("game", "names"), [("tripeaks", ["random"]), ("tower-poker", ["random"]), ("tower-poker", ["greedy", "random"])]
)
def test_scripts_make_the_moves_of_their_bots(game, names):
    games = Games.deal(game, 50, seed=1)
    games.play(games.action_mask.argmax(axis=1))
    slowly = games.copy()
    returns = games.play_out(names, seed=3)
    np.testing.assert_array_equal(returns, slowly.play_out([in_python(load(game, name)) for name in names], seed=3))
    assert games.over.all()
    assert games.states.tobytes() == slowly.states.tobytes()


def test_a_script_s_illegal_action_is_named_and_leaves_the_games_before_that_move(tmp_path):
    (script := tmp_path / "always_draws.py").write_text(ALWAYS_DRAWS)
    games = Games.deal("tower-poker", 3, seed=1)
    with pytest.raises(IllegalActionError, match="the bot, in game 0"):
        games.play_out(ScriptedBot("tower-poker", str(script)))
    assert games.states["moves"].tolist() == [1, 1, 1]
