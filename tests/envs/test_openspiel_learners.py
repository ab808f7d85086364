"""OpenSpiel's learners, briefly trained, enter matches and get the exploitability that OpenSpiel gives them."""

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.arena import exploitability, match, measure

pyspiel = pytest.importorskip("pyspiel")
pytest.importorskip("tree")

from open_spiel.python import policy, rl_agent_policy, rl_environment  # noqa: E402
from open_spiel.python.algorithms.exploitability import exploitability as their_exploitability  # noqa: E402
from open_spiel.python.algorithms.tabular_qlearner import QLearner  # noqa: E402
from open_spiel.python.pytorch import deep_cfr, dqn, nfsp, ppo  # noqa: E402

from peaktower.agents.openspiel import SpielBot  # noqa: E402
from peaktower.envs import TriPeaks  # noqa: E402

SIZES = {"towers": 1, "side_size": 1, "ranks": 3, "suits": 1, "hand_size": 1}
GAME = pyspiel.load_game("peaktower_tower_poker", SIZES)
INPUTS, ACTIONS = GAME.information_state_tensor_size(), GAME.num_distinct_actions()


def trained(agents, **options):
    env = rl_environment.Environment(GAME, **options)
    env.seed(0)
    np.random.seed(0)  # noqa: NPY002  the agents explore with the global generator
    for _ in range(20):
        now = env.reset()
        while not now.last():
            now = env.step([agents[now.current_player()].step(now).action])
        for agent in agents:
            agent.step(now)
    return agents


def figure_of(agents, use_observation=False):
    return their_exploitability(
        GAME, rl_agent_policy.JointRLAgentPolicy(GAME, dict(enumerate(agents)), use_observation)
    )


def check(bot, expected):
    assert not match("tower-poker", bot, "random", deals=4, workers=0, **SIZES).forfeits
    assert exploitability(bot, **SIZES) == pytest.approx(expected, abs=1e-5)


def test_deep_cfr_plays_its_chances_over_the_legal_actions():
    np.random.seed(0)  # noqa: NPY002
    sizes = {"batch_size_advantage": 4, "batch_size_strategy": 4, "memory_capacity": 100}
    solver = deep_cfr.DeepCFRSolver(GAME, (8,), (8,), num_iterations=2, num_traversals=4, **sizes)
    solver.solve()
    table = policy.tabular_policy_from_callable(GAME, solver.action_probabilities)
    assert table.action_probability_array.sum(axis=1).max() < 0.5
    table.action_probability_array /= table.action_probability_array.sum(axis=1, keepdims=True)
    check(solver, their_exploitability(GAME, table))


def test_nfsp_plays_its_average_policy_in_whichever_mode_it_was_left():
    agents = trained([nfsp.NFSP(seat, INPUTS, ACTIONS, [8], 100, anticipatory_param=1) for seat in (0, 1)])
    with agents[0].temp_mode_as(nfsp.MODE.AVERAGE_POLICY), agents[1].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
        expected = figure_of(agents)
    assert abs(expected - figure_of(agents)) > 0.01
    check(SpielBot("tower-poker", *agents), expected)
    assert [agent.mode for agent in agents] == [nfsp.MODE.BEST_RESPONSE] * 2


def test_a_list_of_agents_is_a_bot_in_any_order_and_on_either_tensor():
    kind = rl_environment.ObservationType.OBSERVATION
    agents = trained([QLearner(seat, ACTIONS) for seat in (0, 1)], observation_type=kind)
    expected = figure_of(agents, use_observation=True)
    assert abs(expected - figure_of(agents)) > 0.01
    check(load("tower-poker", agents[::-1], use_observation=True), expected)
    assert not match("tower-poker", agents, "random", deals=2, workers=0, **SIZES).forfeits
    assert 0 <= measure("tower-poker", agents, deals=2, **SIZES).value <= 1
    for wrong in (agents[0], [agents[1]] * 2):
        with pytest.raises(ValueError, match=r"a list of agents whose player ids are \[0, 1\]"):
            load("tower-poker", wrong)


def test_one_agent_plays_tripeaks():
    size = TriPeaks(0).view().layout(history=True).size
    for agent in (dqn.DQN(0, size, 29, [8]), ppo.PPO((size,), 29, 1, agent_fn=ppo.PPOAgent)):
        assert load("tripeaks", agent).act(TriPeaks(0).view()) in TriPeaks(0).legal_actions()
