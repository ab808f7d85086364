import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from peaktower.envs import Bot, IllegalActionError, TowerPoker, TriPeaks, pictures

TRIPEAKS, TOWER_POKER = "peaktower/TriPeaks-v0", "peaktower/TowerPoker-v0"
SETUPS = {
    "tripeaks": (TRIPEAKS, {}),
    "tripeaks options": (TRIPEAKS, {"all_open": True, "lookahead": True, "mask_in_observation": True}),
    "random": (TOWER_POKER, {}),
    "greedy": (TOWER_POKER, {"opponent": "greedy", "mode": "random", "reward": "points", "history": True}),
}
each_setup = pytest.mark.parametrize(("env_id", "options"), SETUPS.values(), ids=SETUPS)


def choose(masks, rng):
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=-1)


def play(env, steps):
    rng, results = np.random.default_rng(0), []
    for _ in range(steps):
        results.append(env.step(choose(env.unwrapped.action_masks(), rng)))
        if results[-1][2]:
            results.append(env.reset())
    return results


@each_setup
@pytest.mark.filterwarnings("error", "ignore::peaktower.envs.IllegalActionWarning")  # a checker reads no mask
def test_gymnasiums_checker_has_nothing_to_say(env_id, options):
    check_env(gymnasium.make(env_id, **options).unwrapped)


@each_setup
def test_each_call_returns_fresh_values_of_plain_types(env_id, options):
    env = gymnasium.make(env_id, **options)
    observation, info = first = env.reset(seed=0)
    kept = copy.deepcopy(first)
    _, reward, terminated, truncated, later_info = env.step(np.array(info["action_mask"].argmax()))
    assert data_equivalence(first, kept) and observation in env.observation_space
    assert list(map(type, (reward, terminated, truncated, later_info["illegal_action"]))) == [float, bool, bool, bool]
    assert info["action_mask"].dtype == env.unwrapped.action_masks().dtype == np.int8
    later_info["action_mask"][:] = 0
    env.step(np.uint16(env.unwrapped.action_masks().argmax()))
    assert env.unwrapped.action_masks().any()


@pytest.mark.parametrize("seed", [0, np.int32(7), 2**100])
def test_a_seed_deals_the_game_of_that_seed(seed):
    env, poker = gymnasium.make(TRIPEAKS), gymnasium.make(TOWER_POKER, mode="random", seat=0)
    assert env.reset(seed=seed)[0].tolist() == TriPeaks(seed).view().observation.tolist()
    assert poker.reset(seed=seed)[0].tolist() == TowerPoker("random", seed=seed).view().observation.tolist()
    assert env.unwrapped.game.deck == TriPeaks(seed).deck


def test_the_game_follows_its_episode_and_outlives_it():
    env = gymnasium.make(TRIPEAKS)
    env.reset(seed=1)
    game = env.unwrapped.game
    with pytest.raises(ValueError, match="52 cards"):
        env.reset(options={"deck": "As"})
    steps = play(env, 51)
    ending = next(index for index, step in enumerate(steps) if step[2])
    assert game.over and game.score == sum(step[1] for step in steps[: ending + 1]) > 0
    assert env.unwrapped.game.deck != game.deck


def test_reset_options_choose_the_deal():
    env = gymnasium.make(TOWER_POKER, mode="split", seat=1)
    env.reset(options={"deck": list(range(52)), "jokers": ("black", "red")})
    game = env.unwrapped.game
    assert (game.deck, game.jokers, game.to_move, env.unwrapped.seat) == (list(range(52)), ("black", "red"), 1, 1)
    with pytest.warns(UserWarning, match=r"ignoring the reset options \['dek'\]"):
        env.reset(options={"dek": list(range(52))})


@pytest.mark.parametrize(("env_id", "action", "reward"), [(TRIPEAKS, 0, 0), (TOWER_POKER, 2, -1)])
def test_an_illegal_action_forfeits_or_raises(env_id, action, reward):
    env, strict = gymnasium.make(env_id), gymnasium.make(env_id, on_illegal="raise")
    env.reset(seed=0), strict.reset(seed=0)
    with pytest.raises(IllegalActionError, match=f"^action {action} is illegal"):
        strict.step(action)
    for outside in (-1, env.action_space.n, 1.0, True, None, [0], 2**70):
        with pytest.raises(ValueError, match="an action must be a whole number"):
            env.step(outside)
    assert strict.unwrapped.game.history == env.unwrapped.game.history
    _, paid, terminated, _, info = env.step(action)
    assert (paid, terminated, info["illegal_action"], info["action_mask"].any()) == (reward, True, True, False)
    with pytest.raises(IllegalActionError, match="call reset"):
        env.step(action)
    assert not env.reset()[1]["illegal_action"]


@each_setup
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_has_the_same_future_and_later_deals(env_id, options, duplicate):
    env = gymnasium.make(env_id, **options)
    env.reset()
    play(env, 5)
    twin = duplicate(env)
    assert data_equivalence(play(twin, 120), play(env, 120), exact=True)


@pytest.mark.parametrize(
    ("env_id", "options", "hidden", "move"),
    [
        (TRIPEAKS, {"history": True, "lookahead": True}, [*range(18), *range(30, 52)], 28),
        (TOWER_POKER, {"history": True, "seat": 0}, [*range(5, 10), *range(12, 52)], 0),
    ],
)
@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_nothing_shown_depends_on_a_hidden_card(env_id, options, hidden, move, render_mode):
    def shown(deck, **more):
        env = gymnasium.make(env_id, render_mode=render_mode, **options, **more)
        return env.reset(seed=0, options={"deck": deck}), env.step(move), env.render()

    deck = np.array(TriPeaks(0).deck)
    shuffled = deck.copy()
    shuffled[hidden] = np.random.default_rng(0).permutation(deck[hidden])
    assert data_equivalence(shown(deck), shown(shuffled), exact=True)
    assert not data_equivalence(shown(deck, reveal=True)[2], shown(shuffled, reveal=True)[2], exact=True)


def test_the_agent_is_shown_its_own_side_when_the_opponent_would_be_next(capsys):
    env = gymnasium.make(TOWER_POKER, seat=0, render_mode="human")
    env.reset(seed=0)
    game, terminated = env.unwrapped.game, False
    while not terminated:
        capsys.readouterr()
        observation, _, terminated, _, _ = env.step(game.legal_actions()[0])
        assert capsys.readouterr().out == pictures.text(game.view(0)) + "\n"
    assert observation.tolist() == game.view(0).observation.tolist()


def test_a_simple_bot_can_take_over_as_the_opponent():
    class Taker(Bot):
        def act(self, view):
            return view.legal_actions()[-1]

    env = gymnasium.make(TOWER_POKER, seat=1)
    env.set_wrapper_attr("opponent", Taker())
    for seed in range(5):
        env.reset(seed=seed)
        assert env.unwrapped.game.history[0] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"opponent": None}, "needs an opponent"), ({"mode": "joker"}, "classic, wild")],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        gymnasium.make(TOWER_POKER, **options)


def test_playing_loads_neither_torch_nor_drawing_code():
    program = (
        "import gymnasium, sys\n"
        f"env = gymnasium.make('peaktower.envs:{TOWER_POKER}', opponent='greedy', seat=1, render_mode='rgb_array')\n"
        "env.reset(); env.step(0)\n"
        "print(*{'torch', 'PIL', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


@each_setup
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("limit", [{}, {"max_episode_steps": 30}], ids=["whole games", "time limit"])
def test_the_vector_env_equals_sync_vector_env(env_id, options, mode, limit):
    options = options | limit
    native = gymnasium.make_vec(env_id, 4, autoreset_mode=mode, **options)
    sync = gymnasium.make_vec(env_id, 4, "sync", {"autoreset_mode": mode}, **options)
    assert native.metadata["autoreset_mode"] is mode
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert data_equivalence(native.reset(seed=[3, 4, 5, 6]), sync.reset(seed=3), exact=True)
    rng, endings, forfeits, cut = np.random.default_rng(0), 0, 0, np.zeros(4, bool)
    for _ in range(170):
        masks = native.action_masks()
        assert (masks == native.call("action_masks")).all() and (masks == sync.call("action_masks"))[~cut].all()
        actions = np.where(rng.random(4) < 0.01, masks.argmin(axis=1), choose(masks, rng))
        actions[~masks.any(axis=1)] = -1  # after an ending, the action is ignored
        *_, done, cut, info = result = native.step(actions)
        done = done | cut
        assert data_equivalence(result, sync.step(actions), exact=True)
        endings, forfeits = endings + done.sum(), forfeits + info.get("final_info", info)["illegal_action"].sum()
        if done.any() and mode is AutoresetMode.DISABLED:
            resets = [envs.reset(options={"reset_mask": done}) for envs in (native, sync)]
            assert data_equivalence(*resets, exact=True)
    assert endings > 8 and 0 < forfeits < endings


def test_vector_resets_equal_sync_vector_envs():
    native, sync = gymnasium.make_vec(TOWER_POKER, 3), gymnasium.make_vec(TOWER_POKER, 3, "sync")
    picked = np.array([True, False, True])
    for seed, options in [
        ([2**80, 1, 2], {}),
        (None, {}),
        ([5, None, 5], {}),
        ([9, 10, 11], {"reset_mask": picked}),
        (None, {"deck": range(52), "reset_mask": ~picked}),
    ]:
        resets = [envs.reset(seed=seed, options=dict(options)) for envs in (native, sync)]
        assert data_equivalence(*resets, exact=True)
        # A forfeit leaves a finished game for the next reset to meet.
        assert data_equivalence(native.step([0, 2, 1]), sync.step([0, 2, 1]), exact=True)


def test_without_autoreset_a_finished_game_cannot_be_stepped():
    envs = gymnasium.make_vec(TRIPEAKS, 2, autoreset_mode="Disabled", render_mode="ansi")
    envs.reset(seed=[0, 1])
    envs.step([28, 0])
    with pytest.raises(IllegalActionError, match="game 1 is over"):
        envs.step([28, 28])
    assert envs.render()[1] == pictures.text(TriPeaks(1))


def test_gymnasiums_vector_wrappers_work():
    wrappers = gymnasium.wrappers.vector
    envs = wrappers.DictInfoToList(wrappers.RecordEpisodeStatistics(gymnasium.make_vec(TRIPEAKS, 2)))
    envs.reset(seed=[0, 1])
    envs.step([28, 28])
    infos = envs.step([28, 0])[-1]
    assert "episode" not in infos[0] and infos[1]["episode"]["l"] == 2 and infos[1]["illegal_action"]
