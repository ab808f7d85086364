import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as checkers
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space

from peaktower.envs import IllegalActionError, TowerPoker

ENV_ID = "peaktower/TowerPoker-v0"
make = partial(pettingzoo.make, "aec", ENV_ID)


def finish(env, choose):
    """Play out the episode as PettingZoo's own loop does, and return each agent's return."""
    returns = dict.fromkeys(env.possible_agents, 0)
    for agent in env.agent_iter():
        observation, reward, terminated, _, _ = env.last()
        returns[agent] += reward
        env.step(None if terminated else choose(observation["action_mask"]))
    return list(returns.values())


@pytest.mark.filterwarnings("ignore::UserWarning")  # the checkers' advice against any Dict observation
@pytest.mark.parametrize("options", [{}, {"mode": "random", "reward": "points", "history": True, "hand_size": 1}])
def test_pettingzoos_checkers_pass(options):
    checkers.api_test(make(**options), num_cycles=200)
    checkers.seed_test(partial(make, **options))
    checkers.render_test(partial(make, **options))
    check_state_space(make(**options))
    check_state(make(**options), 60)


def test_each_agent_sees_its_own_view_and_only_the_mover_has_a_mask():
    env = make(mode="wild")
    env.reset(seed=4)
    game, movers = env.game, []
    assert game.deck == TowerPoker(seed=4).deck
    while not game.over:
        movers.append(env.agent_selection)
        for seat, agent in enumerate(env.agents):
            seen = env.observe(agent)
            assert seen["observation"].tolist() == game.view(seat).observation.tolist()
            assert seen["action_mask"].nonzero()[0].tolist() == (game.legal_actions() if seat == game.to_move else [])
        env.step(game.legal_actions()[-1])
    assert movers[:5] == ["player_0", "player_0", "player_1", "player_1", "player_0"]


@pytest.mark.parametrize("reward", ["win", "points"])
def test_a_seats_gymnasium_return_equals_its_pettingzoo_return(reward):
    env, rng, last_movers = make(reward=reward), np.random.default_rng(0), set()
    for seed in range(20):
        single = gymnasium.make(ENV_ID, reward=reward, opponent="greedy")
        single.reset(seed=seed)
        game, seat, total = single.unwrapped.game, single.unwrapped.seat, 0
        while not game.over:
            total += single.step(rng.choice(game.legal_actions()))[1]
        env.reset(seed=seed)
        returns = finish(env, partial(next, iter(game.history)))
        assert returns[seat] == total == -returns[1 - seat]
        last_movers.add(game.to_move != seat)
    assert last_movers == {True, False}


def test_a_forfeit_is_zero_sum_and_flagged():
    env = make()
    env.reset(seed=0)
    env.step(0)
    env.step(0)
    assert env.infos == {"player_0": {"illegal_action": True}, "player_1": {"illegal_action": False}}
    assert not any(env.observe(agent)["action_mask"].any() for agent in env.agents)
    assert finish(env, None) == [-1, 1] and not env.agents
    with pytest.raises(IllegalActionError, match="call reset"):
        env.step(0)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_has_the_same_future_and_later_deals(duplicate):
    env = make(mode="random", reward="points")
    env.reset()
    env.step(1)
    futures = []
    for each in (duplicate(env), env):
        returns, history = finish(each, np.argmax), each.game.history
        each.reset()
        futures.append((returns, history, each.game.deck, each.game.jokers))
    assert futures[0] == futures[1]


def test_only_the_state_shows_hidden_cards():
    def shown(deck):
        env = make(render_mode="ansi")
        env.reset(options={"deck": deck})
        return [env.observe(agent)["observation"].tolist() for agent in env.agents], env.render(), env.state().tolist()

    deck = list(range(52))
    observations, picture, state = shown(deck)
    assert state == [*observations[0], *observations[1], *[0] * 11, *range(1, 42)]
    for seat, place in enumerate([5, 0]):
        swapped = deck.copy()
        swapped[place], swapped[51] = 51, place
        others = shown(swapped)
        assert (others[0][seat], others[1]) == (observations[seat], picture) and others[2] != state


def test_misuse_names_the_cause():
    env = make()
    with pytest.raises(ValueError, match="call reset"):
        env.step(0)
    env.reset()
    with pytest.raises(ValueError, match="player_0, player_1"):
        env.observe("player_2")
    with pytest.raises(ValueError, match="both seats are agents"):
        make(opponent="greedy")
