"""Every setting takes effect or is refused by name, and seeds and opponents keep games apart."""

import warnings

import gymnasium
import numpy as np
import pettingzoo
import pytest

from peaktower.agents import load
from peaktower.envs import Bot, IllegalActionWarning, TowerPoker, TowerPokerBatch, TriPeaks, TriPeaksBatch, Views
from peaktower.envs.sb3 import make_vec_env

POKER, PEAKS = "peaktower/TowerPoker-v0", "peaktower/TriPeaks-v0"
HOLDERS = {
    "batch": lambda: TowerPokerBatch(2, opponent="random"),
    "single": lambda: gymnasium.make(POKER).unwrapped,
    "vector": lambda: gymnasium.make_vec(POKER, 2),
    "sb3": lambda: make_vec_env("tower-poker", 2),
    "pettingzoo": lambda: pettingzoo.make("aec", POKER).unwrapped,
}
CHANGES = {"mode": "wild", "hand_size": 3, "full_board": True, "reward": "points", "history": True, "seat": 1}
CHANGES |= {"on_illegal": "raise", "threads": 7, "autoreset": "next-step", "mask_in_observation": True}


@pytest.mark.parametrize("kind", HOLDERS)
@pytest.mark.parametrize("name", CHANGES)
def test_a_setting_cannot_be_assigned_in_vain(kind, name):
    holder = HOLDERS[kind]()
    ways = [lambda *pair: setattr(holder, *pair), *([holder.set_attr] if hasattr(holder, "set_attr") else [])]
    for assign in ways:
        with pytest.raises((ValueError, AttributeError), match=name):
            assign(name, CHANGES[name])
    assert (holder.mode, holder.hand_size) == ("classic", 5)


def test_wrappers_and_misspellings_do_not_hide_a_refusal():
    with pytest.raises(ValueError, match="mode cannot be changed"):
        gymnasium.make(POKER).set_wrapper_attr("mode", "wild")
    for kind in "vector", "sb3":
        with pytest.raises(ValueError, match="'oponent'"):
            HOLDERS[kind]().set_attr("oponent", "greedy")


@pytest.mark.parametrize("name", ["full_board", "history", "reveal", "mask_in_observation"])
def test_text_is_not_taken_for_a_flag(name):
    with pytest.raises(ValueError, match=name):
        gymnasium.make(POKER, **{name: "false"})


def test_nor_in_games_and_views():
    with pytest.raises(ValueError, match="all_open must be True or False"):
        TriPeaks(all_open="no")
    with pytest.raises(ValueError, match="history must be True or False"):
        TowerPoker().view().observe(history="no")


@pytest.mark.parametrize("kind", ["single", "vector", "sb3", "pettingzoo"])
def test_assigning_a_generator_seeds_the_deals(kind):
    def first_deck(seed):
        env = HOLDERS[kind]()
        env.np_random = np.random.default_rng(seed)
        env.reset()
        return env.batch.game(0).deck

    assert first_deck(1) == first_deck(1) != first_deck(2)


def test_sb3s_seed_of_none_leaves_the_old_stream():
    envs = [make_vec_env("tripeaks", 2, seed=0) for _ in range(2)]
    envs[0].seed(None)
    assert (envs[0].reset() != envs[1].reset()).any()


def test_vector_seeds_share_no_deals():
    envs, decks = gymnasium.make_vec(PEAKS, 256), set()
    for seed in (0, 1, 0):
        for episode in range(3):
            envs.reset(seed=None if episode else seed)
            decks |= {tuple(game.deck) for game in envs.call("game")}
    assert len(decks) == 2 * 3 * 256


def test_a_vector_env_is_read_and_set_row_by_row():
    envs = gymnasium.make_vec(POKER, 3, mode="wild", seat=1)
    envs.reset(seed=0)
    assert (envs.get_attr("mode"), envs.call("seat")) == (("wild",) * 3, (1,) * 3)
    envs.set_attr("opponent", [greedy := load("tower-poker", "greedy")] * 3)
    assert envs.get_attr("opponent") == (greedy,) * 3
    with pytest.raises(ValueError, match="give one value"):
        envs.set_attr("opponent", ["greedy", "random", "random"])


def test_pettingzoo_takes_the_dead_steps_after_a_truncation():
    env = pettingzoo.make("aec", POKER)
    env.reset(seed=0)
    env.step(0)
    env.unwrapped.truncations = dict.fromkeys(env.agents, True)
    for _ in env.agent_iter():
        env.step(None)
    assert env.agents == []


@pytest.mark.parametrize(("form", "keys"), [(True, {"observations", "action_mask"}), ("tianshou", {"obs", "mask"})])
def test_the_mask_comes_under_each_librarys_keys(form, keys):
    env = gymnasium.make(PEAKS, mask_in_observation=form)
    observation, _ = env.reset(seed=0)
    assert set(observation) == keys and observation in env.observation_space


@pytest.mark.parametrize("kind", HOLDERS)
def test_the_first_forfeit_warns_and_says_how_to_mask(kind):
    env = HOLDERS[kind]()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            env.reset()
            env.step(266 if kind in ("single", "pettingzoo") else np.array([266, 266]))
    [warning] = caught
    assert warning.category is IllegalActionWarning and "action_mask" in str(warning.message)


class Remembering(Bot):
    """Fails if a game's moves so far are not those that it remembers under the game's id."""

    def __init__(self):
        self.histories = {}

    def begin(self, game_ids):
        self.histories |= {game_id: [] for game_id in game_ids.tolist()}

    def act(self, view):
        remembered = self.histories[view.game_id]
        assert view.history[: len(remembered)] == remembered
        self.histories[view.game_id] = view.history
        return self.rng.choice(view.legal_actions())


def test_a_bot_that_serves_several_batches_can_tell_their_games_apart():
    bot, random = Remembering(), load("tower-poker", "random")
    batches = [TowerPokerBatch(size, opponent=bot, seed=size) for size in (2, 3, 4)]
    for batch in batches:
        batch.reset()
    for move in range(120):
        batches[1].opponent = bot if move % 20 < 15 else random
        for batch in batches:
            batch.step(batch.ask(random))
    assert len(bot.histories) > 2 * 9, "each of the nine rows has held several games"


@pytest.mark.parametrize("name", ["random", "greedy", "heuristic", "search", "ppo", "value", "best"])
def test_a_bot_needs_a_key_for_each_view(name):
    bot, views = load("tripeaks", name), Views.of([TriPeaks(seed).view() for seed in range(3)])
    for keys in np.arange(2), np.arange(4), np.ones(3), 7:
        with pytest.raises(ValueError, match="3 views need as many whole numbers"):
            bot.act_batch(views, keys)
    assert bot.act_batch(views, [0, 1, 2]).tolist() == bot.act_batch(views, np.arange(3)).tolist()


def test_ask_says_how_to_turn_a_name_into_a_bot():
    with pytest.raises(ValueError, match=r"load\('tripeaks', 'greedy'\)"):
        TriPeaksBatch(2).ask("greedy")
