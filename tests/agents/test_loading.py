import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch

from peaktower.agents import ValueEvaluator, hint, load, tree_search
from peaktower.agents.compiled import ScriptedBot
from peaktower.arena import measure
from peaktower.arena.workers.processes import pack
from peaktower.envs import Bot, Games, TowerPoker, TriPeaks, Views

BOTS = """
from dataclasses import dataclass
from peaktower.envs import Bot
from neighbour import last

def function(observation, mask):
    return last(mask.nonzero()[0])

def of_view(view):
    return view.legal_actions()[-1]

class Subclass(Bot):
    def act(self, view):
        return of_view(view)

@dataclass
class Plain:
    index: int = -1
    def act(self, view):
        return view.legal_actions()[self.index]

instance = Plain()

def factory():
    return function

def informed(game, seed, size=0, greedy=False, name=""):
    bot = Subclass()
    bot.told = game, seed, size, greedy, name
    return bot

def broken():
    raise RuntimeError("no weights")

def nothing():
    pass
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    # As a Windows editor saves it.
    (tmp_path / "my_bots.py").write_text(BOTS, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "neighbour.py").write_text("def last(items): return items[-1]")
    return tmp_path


@pytest.mark.parametrize("module", ["my_bots", "my_bots.py", "./my_bots.py"])
@pytest.mark.parametrize("name", ["function", "of_view", "Subclass", "Plain", "instance", "factory", "informed"])
def test_a_file_in_the_current_folder_gives_bots_of_every_kind(folder, module, name):
    view = TowerPoker(seed=0).view()
    bot = load("tower-poker", f"{module}:{name}")
    assert bot.act(view) == bot.act_batch(Views.of([view]), np.zeros(1, np.int64))[0] == 1


def test_a_factory_is_told_what_it_asks_for(folder):
    bot = load("tripeaks", "my_bots:informed@size=1e3, greedy=true,name=big", seed=7)
    assert bot.told == ("tripeaks", 7, 1000, True, "big")
    assert load("tripeaks", "my_bots:informed@size=1", size=2).told[2] == 2


def test_files_of_one_name_are_different_bots_and_edits_take_effect(folder):
    def moves():
        return [load("tower-poker", f"{version}/bot.py:play").act(TowerPoker(seed=0).view()) for version in "ab"]

    for version, action in (("a", 0), ("b", 1)):
        (folder / version).mkdir()
        (folder / version / "bot.py").write_text(f"def play(view): return {action}")
    assert moves() == [0, 1]
    (folder / "a" / "bot.py").write_text("def play(view): return 1")
    assert moves() == [1, 1]


def test_a_function_gets_its_observation_options_and_a_seeded_generator():
    sizes = set()

    def play(observation, mask, rng):
        sizes.add(len(observation))
        return rng.choice(mask.nonzero()[0])

    bot = load("tripeaks", play, lookahead=True)
    assert measure("tripeaks", bot, deals=5) == measure("tripeaks", bot, deals=5)
    assert sizes == {len(TriPeaks(0).view().observe(lookahead=True))}


@pytest.mark.parametrize(
    ("bot", "message"),
    [
        ("gredy", "unknown bot 'gredy'; the known ones are random, greedy"),
        ("", "unknown bot"),
        ("greedy@samples=5", "samples"),
        ("search@samples={[]}", r"samples must be a whole number .* not '\{\[\]\}'"),
        ("~nobody-at-all/run", "home folder of no known user"),
        ("greedy@5", "cannot read the options"),
        (".", "no run folder"),
        ("absent:make", "No module named 'absent'"),
        ("absent.py:make", "no file absent.py"),
        ("my_bots:absent", "no attribute 'absent'"),
        ("my_bots:broken", r"RuntimeError: no weights \(.*my_bots.py, line 33\)"),
        ("my_bots:nothing", "None is not a bot"),
        ("my_bots:function@histry=true", "histry"),
        ("my_bots:instance@index=0", "takes no options"),
        (42, "42 is not a bot"),
        (lambda observation: 0, r"callable as \(observation, mask\)"),
        (Bot(), "must define act"),
        (load("tower-poker", "greedy"), "plays tower-poker, not tripeaks"),
    ],
)
def test_mistakes_are_named(folder, bot, message):
    with pytest.raises(ValueError, match=message):
        load("tripeaks", bot)


class Spaces(gymnasium.Env):
    def __init__(self, view, in_dict, **options):
        self.action_space = gymnasium.spaces.Discrete(len(view.action_mask))
        self.observation_space = gymnasium.spaces.Box(0, view.layout(**options).high, dtype=np.int8)
        if in_dict:
            mask = gymnasium.spaces.MultiBinary(len(view.action_mask))
            self.observation_space = gymnasium.spaces.Dict(observation=self.observation_space, action_mask=mask)


@pytest.mark.parametrize(
    ("game", "in_dict", "options"),
    [(TriPeaks, False, {}), (TriPeaks, True, {"lookahead": True}), (TowerPoker, True, {"history": True})],
)
def test_a_maskable_model_plays_as_it_predicts(game, in_dict, options):
    from sb3_contrib import MaskablePPO

    position = game(seed=0)
    spaces = Spaces(position.view(), in_dict, **options)
    model = MaskablePPO("MultiInputPolicy" if in_dict else "MlpPolicy", spaces, n_steps=64, device="cpu", seed=0)
    bot = pickle.loads(pack(load(game.name, model)))
    while not position.over:
        view = position.view()
        observation = view.observe(**options)
        given = {"observation": observation, "action_mask": view.action_mask} if in_dict else observation
        assert bot.act(view) == model.predict(given, action_masks=view.action_mask, deterministic=True)[0]
        position.play(bot.act(view))
    with pytest.raises(ValueError, match="not those of"):
        load("tripeaks" if game is TowerPoker else "tower-poker", model)


def test_models_without_masks_play_legally_and_sampling_follows_the_policy():
    from stable_baselines3 import DQN, PPO

    view = next(game.view() for game in map(TriPeaks, range(99)) if len(game.legal_actions()) > 2)
    models = [PPO("MlpPolicy", Spaces(view, False), seed=0), DQN("MlpPolicy", Spaces(view, False), buffer_size=1)]
    assert all(measure("tripeaks", model, deals=20).value > 0 for model in models)
    sampled = load("tripeaks", models[0], sample=True).act_batch(Views.of([view] * 2000), np.arange(2000))
    shares = np.bincount(sampled, minlength=29) / len(sampled)
    assert shares == pytest.approx(view.action_mask / view.action_mask.sum(), abs=0.04)


@pytest.mark.parametrize("in_dict", [False, True])
def test_a_model_is_played_through_its_normaliser_and_refused_without_it(in_dict, tmp_path):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

    from peaktower.envs.sb3 import make_vec_env

    env = VecNormalize(make_vec_env("tripeaks", 16, 0, mask_in_observation=in_dict))
    model = MaskablePPO("MultiInputPolicy" if in_dict else "MlpPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(1)
    env.training = False
    bot, observation = pickle.loads(pack(load("tripeaks", model))), env.reset()
    for _ in range(40):
        actions = model.predict(observation, action_masks=env.action_masks(), deterministic=True)[0]
        assert env.unwrapped.batch.ask(bot).tolist() == actions.tolist()
        observation = env.step(actions)[0]
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="trained on altered observations"):
        load("tripeaks", MaskablePPO.load(tmp_path / "model"))
    with pytest.raises(ValueError, match="trained on altered observations"):
        load("tripeaks", MaskablePPO.load(tmp_path / "model", env.unwrapped))
    assert measure("tripeaks", MaskablePPO.load(tmp_path / "model", env), deals=9) == measure("tripeaks", bot, deals=9)


SCRIPT = """
from peaktower.envs.tripeaks import rules
from peaktower.evaluators import kernel
from peaktower.evaluators.intrinsics import {0}

@kernel
def choose(view, key):
    return {0}(rules.legal_bits(view))
"""


@pytest.mark.manual
def test_an_edited_script_is_played_in_this_process_and_in_a_new_one(folder):
    move = "ScriptedBot('tripeaks', 'script').act(TriPeaks(7).view())"
    imports = "from peaktower.agents.compiled import ScriptedBot; from peaktower.envs import TriPeaks"
    legal = TriPeaks(7).legal_actions()
    for function, action in ("lowest_bit", legal[0]), ("highest_bit", legal[-1]):
        (folder / "script.py").write_text(SCRIPT.format(function))
        assert ScriptedBot("tripeaks", "script").act(TriPeaks(7).view()) == action
        assert int(subprocess.check_output([sys.executable, "-c", f"{imports}; print({move})"])) == action


def test_an_edit_to_a_module_that_a_bot_imports_takes_effect(folder):
    (folder / "edited_bots").mkdir()
    (folder / "edited_bots/mine.py").write_text("from . import choice\ndef play(view): return choice.ACTION")
    for action in 0, 1:
        (folder / "edited_bots/choice.py").write_text(f"ACTION = {action}")
        assert load("tower-poker", "edited_bots.mine:play").act(TowerPoker(seed=0).view()) == action


@pytest.mark.parametrize(
    ("function", "options", "index"),
    [
        (lambda v: v.legal_actions()[-1], {}, -1),
        (lambda view, depth=2: view.legal_actions()[depth], {}, 2),
        (lambda position, depth=2: position.legal_actions()[depth], {"depth": 1}, 1),
        (lambda view, rng: rng.choice(view.legal_actions()[:1]), {}, 0),
        (lambda seen, mask=None: mask.argmax(), {}, 0),
        (lambda x, m, depth=2: m.argmax(), {}, 0),
    ],
)
def test_a_function_is_told_apart_by_the_arguments_that_it_needs(function, options, index):
    view = next(game.view() for game in map(TriPeaks, range(99)) if len(game.legal_actions()) > 3)
    assert load("tripeaks", function, **options).act(view) == view.legal_actions()[index]


@pytest.mark.parametrize("kind", ["bfloat16", "float16"])
def test_half_precision_outputs_are_taken(kind):
    import torch

    def uniform(observations, masks):
        return torch.tensor(masks, dtype=getattr(torch, kind)).log().softmax(1)

    def evaluate(observations, masks):
        return uniform(observations, masks), uniform(observations, masks)[:, 0]

    bot, views = load("tower-poker", uniform, policy=True), Games.deal("tower-poker", 4, seed=0).views()
    assert measure("tower-poker", bot, "random", deals=5).value > 0
    assert tree_search(views, evaluate, 4).visits.sum() == 16


@pytest.mark.parametrize(
    ("chances", "cause"),
    [
        (lambda masks: masks * np.nan, "some are NaN"),
        (lambda masks: masks * -3.0, "one is -3. If they are logits"),
        (lambda masks: np.full(masks.shape, 1 / 267), "the illegal action 2 has"),
        (lambda masks: masks / 4, "they add up to 0.5"),
    ],
)
def test_what_is_wrong_with_a_policy_is_named(chances, cause):
    bot = load("tower-poker", lambda observations, masks: chances(masks), policy=True)
    with pytest.raises(ValueError, match=cause):
        bot.policy(Games.deal("tower-poker", 2, seed=0).views())


@pytest.mark.parametrize("name", ["ppo-v1", "ppo-v2"])
def test_a_tiny_temperature_plays_the_likeliest_move(name):
    views = Games.deal("tripeaks", 50, seed=0).views()
    np.testing.assert_equal(
        load("tripeaks", f"{name}@temperature=1e-300").policy(views), load("tripeaks", name).policy(views)
    )


def test_an_evaluator_of_another_game_or_scale_is_refused():
    views = Games.deal("tower-poker", 2, seed=0).views()
    with pytest.raises(ValueError, match="plays tripeaks, not tower-poker"):
        tree_search(views, ValueEvaluator("tripeaks"))
    with pytest.raises(ValueError, match=r"from -1 for a loss to 1 for a win.*gave 50"):
        tree_search(views, lambda observations, masks: (masks, np.full(len(masks), 50)))

    class Loud(torch.nn.Module):
        def forward(self, observations, masks):
            return masks.float(), torch.full([len(masks)], 50.0)

    with pytest.raises(ValueError, match="gave 50"):
        hint(views[0], Loud())


def test_a_search_is_never_swapped_for_another_versions():
    with pytest.raises(ValueError, match=r"best-v1 searches with .* 'value', and value-v2 holds 'actor-critic'"):
        load("tower-poker", "best-v1@values=value-v2")
