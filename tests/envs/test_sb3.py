import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import env_checker, env_util
from stable_baselines3.common.vec_env import VecNormalize

from peaktower.agents.compiled import RandomBot, ScriptedBot
from peaktower.envs.sb3 import make_vec_env

ENV_IDS = {"tripeaks": "peaktower/TriPeaks-v0", "tower-poker": "peaktower/TowerPoker-v0"}
each_game = pytest.mark.parametrize("game", ENV_IDS)


@each_game
@pytest.mark.parametrize("mask_in_observation", [False, True])
@pytest.mark.filterwarnings("error", "ignore::peaktower.envs.IllegalActionWarning")  # a checker reads no mask
def test_sb3s_checker_has_nothing_to_say(game, mask_in_observation):
    env_checker.check_env(gymnasium.make(ENV_IDS[game], mask_in_observation=mask_in_observation))


@each_game
@pytest.mark.parametrize("mask_in_observation", [False, True])
def test_it_equals_sb3s_own_vec_env_over_single_envs(game, mask_in_observation):
    options = {"mask_in_observation": mask_in_observation}
    native = make_vec_env(game, 3, seed=[5, 6, 7], **options)
    plain = env_util.make_vec_env(ENV_IDS[game], 3, seed=5, env_kwargs=options)
    np.testing.assert_equal(native.reset(), dict(plain.reset()) if mask_in_observation else plain.reset())
    steps = []
    for move in range(110):
        np.testing.assert_array_equal(get_action_masks(native), get_action_masks(plain))
        actions = native.batch.ask(RandomBot()) if move != 1 else get_action_masks(native).argmin(axis=1)
        steps.append((native.step(actions), plain.step(actions)))
    # Compared only now, so that a reused buffer would show.
    for (*ours, infos), (*theirs, plain_infos) in steps:
        np.testing.assert_equal(ours, theirs)
        for done, info, expected in zip(ours[2], infos, plain_infos, strict=True):
            assert bool(info) == done
            if done:
                info["episode"]["t"] = expected["episode"]["t"]
                np.testing.assert_equal(info, {key: expected[key] for key in expected.keys() - {"action_mask"}})
    assert sum(ours[2].sum() for ours, _ in steps) >= 9


def test_one_seed_is_spread_and_holds_from_the_next_reset():
    env, first = make_vec_env("tripeaks", 64), {}
    for seed in (0, 1):
        env.seed(seed)
        first[seed] = set(map(bytes, env.reset()))
    assert len(first[0] | first[1] | set(map(bytes, env.reset()))) == 3 * 64
    assert set(map(bytes, make_vec_env("tripeaks", 64, seed=0).reset())) == first[0]


def test_options_attributes_and_pictures_pass_through_a_wrapper():
    env = VecNormalize(make_vec_env("tower-poker", 2, seed=0, render_mode="rgb_array"))
    env.set_options([{}, {"deck": range(52)}])
    env.reset()
    assert [game.deck == list(range(52)) for game in env.get_attr("game")] == [False, True]
    env.set_attr("opponent", "greedy")
    assert isinstance(env.unwrapped.batch.opponent, ScriptedBot)
    with pytest.raises(ValueError, match="whole batch"):
        env.set_attr("opponent", "random", indices=0)
    assert env.env_method("action_masks", indices=[1]).shape == (1, 267)
    assert env.render().size == 2 * env.get_images()[0].size


def test_maskable_ppo_makes_no_illegal_move():
    env = make_vec_env("tower-poker", 4, on_illegal="raise")
    model = MaskablePPO("MlpPolicy", env, n_steps=50, batch_size=200, n_epochs=1, seed=0, device="cpu").learn(200)
    assert len(model.ep_info_buffer) == 4
