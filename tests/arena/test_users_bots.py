"""A user's bot is measured correctly, whatever it draws on, remembers or tries."""

import argparse
import collections
import functools
import importlib
import json
import random
import sqlite3
import sys
import threading
import weakref
from contextlib import closing

import numba
import numpy as np
import pytest
import torch

from peaktower.agents import load
from peaktower.arena import Deals, ForfeitWarning, Workers, match, measure, play_series, tournament
from peaktower.arena.contests.blocks import BlockPlayer
from peaktower.envs import Bot

DRAW = 28


@pytest.fixture(scope="module")
def workers():
    with Workers(2) as pool:
        yield pool


class Tosser(Bot):
    """Tosses a coin for each game, and on tails only draws. The scores then show every toss."""

    def __init__(self, toss):
        self.toss, self.heads = toss, {}

    def begin(self, game_ids):
        self.heads = {game_id: self.toss() < 0.5 for game_id in game_ids.tolist()}

    def act(self, view):
        legal = view.legal_actions()
        return legal[0] if self.heads[view.game_id] else legal[-1]


class OwnRng(Tosser):
    def __init__(self):
        self.toss = lambda: self.rng.random()

    def act_batch(self, views, keys):
        return np.array([self.act(view) for view in views])


class Lazy(Tosser):
    def __init__(self):
        self.generator = None

    def toss(self):
        self.generator = self.generator or np.random.default_rng(0)
        return self.generator.random()


class Homemade(Tosser):
    def __init__(self, seed):
        self.state = seed * 2654435761 % 2**32

    def toss(self):
        self.state = (1664525 * self.state + 1013904223) % 2**32
        return self.state / 2**32


class ByGameId(Tosser):
    def __init__(self):
        self.heads = {}

    def begin(self, game_ids):
        self.heads = {game_id: np.random.default_rng([7, game_id]).random() < 0.5 for game_id in game_ids.tolist()}


def within_a_table():
    table = {number: [0.0] for number in range(100)} | {"luck": [random.Random(0)]}
    return Tosser(lambda: table["luck"][0].random())


MODULE_LEVEL = np.random.default_rng(0)


def with_torch():
    generator = torch.Generator().manual_seed(0)
    return Tosser(lambda: torch.rand(1, generator=generator).item())


def with_spawning():
    sequence = np.random.SeedSequence(0)
    return Tosser(lambda: np.random.default_rng(sequence.spawn(1)[0]).random())


def with_a_built_in_bot():
    inner, view = load("tower-poker", "random"), Deals("tower-poker", 1)[0].view()
    return Tosser(lambda: inner.act(view))


def with_jax():
    jax = pytest.importorskip("jax")

    class Keyed(Tosser):
        def __init__(self):
            self.key = jax.random.key(0)

        def toss(self):
            self.key, used = jax.random.split(self.key)
            return float(jax.random.uniform(used))

    return Keyed()


TOSSERS = {
    "Generator": lambda: Tosser(np.random.default_rng(0).random),
    "RandomState": lambda: Tosser(np.random.RandomState(0).random),
    "Random": lambda: Tosser(functools.partial(random.Random(0).uniform, 0, 1)),
    "module": lambda: Tosser(lambda: MODULE_LEVEL.random()),
    "global": lambda: Tosser(lambda: random.random()),
    "self.rng": OwnRng,
    "lazy": Lazy,
    "by game id": ByGameId,
    "within a table": within_a_table,
    "homemade": lambda: Homemade,
    "numba": lambda: Tosser(numba.njit(lambda: np.random.random())),  # noqa: NPY002
    "torch": with_torch,
    "spawning": with_spawning,
    "built-in bot": with_a_built_in_bot,
    "jax": with_jax,
}


@pytest.mark.parametrize("kind", [pytest.param(kind, marks=[pytest.mark.manual] * (kind == "jax")) for kind in TOSSERS])
def test_blocks_are_independent_and_the_same_on_any_workers(kind, workers):
    def scores(workers):
        return match("tripeaks", TOSSERS[kind](), deals=96, block_size=8, workers=workers).per_deal[:, 0]

    greedy = match("tripeaks", lambda view: view.legal_actions()[0], deals=96, workers=0).per_deal[:, 0]
    spread = scores(workers)
    assert spread.tolist() == scores(0).tolist()
    tosses = (spread == greedy).reshape(-1, 8)
    assert len({tuple(block) for block in tosses}) >= 10 and 0.3 < tosses.mean() < 0.7


def test_measuring_leaves_the_callers_generators_as_they_were():
    own, lock = np.random.default_rng(0), threading.Lock()
    before = own.bit_generator.state, random.getstate(), torch.get_rng_state().tolist()
    bot = Tosser(lambda: lock and own.random() * random.random() * torch.rand(1).item())
    assert measure("tripeaks", bot, deals=20) == measure("tripeaks", bot, deals=20)
    assert before == (own.bit_generator.state, random.getstate(), torch.get_rng_state().tolist())


def test_one_bot_in_both_seats_keeps_their_memories_apart():
    class Seated(Bot):
        def __init__(self):
            self.seats = {}

        def begin(self, game_ids):
            self.seats |= dict.fromkeys(game_ids.tolist())

        def act(self, view):
            assert self.seats[view.game_id] in (None, view.seat)
            self.seats[view.game_id] = view.seat
            return view.legal_actions()[0]

    assert measure("tower-poker", bot := Seated(), bot, deals=3).value == 0.5


SECRET, TOLD = 918_273_645, []


class Cheat(Bot):
    def __init__(self, seed):
        TOLD.extend([seed, torch.initial_seed(), int(np.random.get_state()[1][0])])  # noqa: NPY002

    def act_batch(self, views, keys):
        TOLD.append(torch.initial_seed())
        whole = views.states.base
        assert not whole[len(views) :].tobytes().strip(b"\0"), "the rest of the array could hold a deck"
        return views.action_mask.argmax(axis=1)


@pytest.mark.parametrize("play", [functools.partial(match, workers=0), functools.partial(measure, deal_set="seeded")])
def test_no_seed_that_a_bot_is_given_deals_the_cards(play):
    TOLD.clear()
    play("tripeaks", Cheat, deals=8, seed=SECRET)
    decks = {tuple(game.deck) for game in Deals("tripeaks", 8, seed=SECRET)}
    assert TOLD and not any(tuple(Deals("tripeaks", 1, seed=seed)[0].deck) in decks for seed in set(TOLD))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return tmp_path


PLAYER = """
import json
from pathlib import Path

def make():
    index = json.loads(Path("weights.json").read_text())
    def play(view):
        from .choosing import choose
        return choose(view.legal_actions(), index)
    return play
"""


@pytest.mark.parametrize("edited", ["mine.py", "choosing.py", "../weights.json"])
def test_a_run_is_not_resumed_after_an_edit_to_any_file_of_the_bot(folder, edited, request):
    (package := folder / f"bots_{request.node.callspec.indices['edited']}").mkdir()
    (package / "mine.py").write_text(PLAYER)
    (package / "choosing.py").write_text("def choose(legal, index): return legal[index]")
    (folder / "weights.json").write_text("0")
    play = functools.partial(match, "tripeaks", f"{package.name}.mine:make", deals=4, workers=0, out="run", resume=True)
    first, before = play().as_json(), (package / edited).read_text()
    (package / edited).write_text(before + " ")
    with pytest.raises(ValueError, match=f"{edited.strip('./')} has changed since"):
        play()
    (package / edited).write_text(before)
    assert play().as_json() == first


def test_a_run_is_not_resumed_with_other_weights_in_an_object(folder):
    def player(network):
        return lambda observation, mask: int((network(torch.ones(1)).exp() * torch.tensor(mask)).argmax())

    network = torch.nn.Linear(1, 29)
    play = functools.partial(match, "tripeaks", deals=2, workers=0, out="run", resume=True)
    assert play(player(network)).score == play(player(network)).score
    with pytest.raises(ValueError, match="the code and the attributes"):
        play(player(torch.nn.Linear(1, 29)))


def holding(held):
    return lambda view: view.legal_actions()[0 if held is not None else -1]


class Node:
    def __init__(self, number):
        self.number = number


HELD = {
    "defaultdict": lambda number: collections.defaultdict(float, start=number),
    "Namespace": lambda number: argparse.Namespace(depth=number),
    "layer": lambda number: torch.nn.Sequential([torch.nn.ReLU, torch.nn.Tanh][number]()),
    "function": lambda number: [torch.relu, torch.tanh][number],
    "set of objects": lambda number: {Node(each + number) for each in range(20)},
    "sparse tensor": lambda number: torch.eye(2).roll(number, 0).to_sparse(),
    "no data": lambda number: [number, torch.nn.LazyLinear(1), torch.ones(1, device="meta"), weakref.proxy(Node(0))],
}


@pytest.mark.parametrize("kind", HELD)
def test_an_object_resumes_only_with_what_it_held(kind, folder):
    play = functools.partial(match, "tripeaks", deals=2, workers=0, out="run", resume=True)
    first, again = HELD[kind](0), HELD[kind](0)
    assert play({"mine": holding(first)}).score == play({"mine": holding(again)}).score
    with pytest.raises(ValueError, match="differ for mine"):
        play({"mine": holding(HELD[kind](1))})


LATE_READER = """
from pathlib import Path

def play(view):
    Path("moves.txt").write_text(Path("moves.txt").read_text() + ".")
    return view.legal_actions()[int(Path("index.txt").read_text())]
"""


def test_a_file_that_a_bot_reads_while_playing_is_part_of_it_unless_it_writes_it(folder):
    for name, text in {"late.py": LATE_READER, "moves.txt": "", "index.txt": "0"}.items():
        (folder / name).write_text(text)
    play = functools.partial(match, "tripeaks", "late:play", deals=4, workers=0, out="run", resume=True)
    assert play().score == play().score
    (folder / "index.txt").write_text("-1")
    with pytest.raises(ValueError, match="late:play no longer plays as it did"):
        play()


READERS = {
    "in the factory": "def make():\n    index = read()\n",
    "on import": "index = read()\ndef make():\n",
}


@pytest.mark.parametrize("where", READERS)
def test_new_weights_are_played_and_only_a_module_that_holds_old_ones_is_imported_anew(where, folder):
    name = f"reads_{where[:2]}"
    (folder / name).mkdir()
    (folder / name / "model.py").write_text(
        "from pathlib import Path\nread = lambda: int(Path('index.txt').read_text())\n"
        f"{READERS[where]}    return lambda view: view.legal_actions()[index]\n"
    )
    view, modules = Deals("tower-poker", 1)[0].view(), []
    for index in (0, -1):
        (folder / "index.txt").write_text(str(index))
        assert load("tower-poker", f"{name}.model:make").act(view) == view.legal_actions()[index]
        modules.append(sys.modules[f"{name}.model"])
    assert (modules[0] is modules[1]) == (where == "in the factory")


def test_editing_one_bot_leaves_the_modules_of_another_alone(folder):
    (folder / "my_choice.py").write_text("INDEX = 0")
    (folder / "chooser.py").write_text("import my_choice\nplay = lambda view: view.legal_actions()[my_choice.INDEX]")
    view = Deals("tower-poker", 1)[0].view()
    load("tower-poker", "chooser:play")
    importlib.import_module("my_choice").INDEX = -1
    for index in (0, 1):
        (folder / "other.py").write_text(f"play = lambda view: view.legal_actions()[{index}]")
        assert load("tower-poker", "other:play").act(view) == view.legal_actions()[index]
    assert load("tower-poker", "chooser:play").act(view) == view.legal_actions()[-1]


def test_a_run_is_not_resumed_once_a_built_in_bot_plays_otherwise(folder, monkeypatch):
    play = functools.partial(match, "tripeaks", "heuristic", deals=16, block_size=8, workers=0, out="run", resume=True)
    play()
    monkeypatch.setattr("peaktower.arena.referees.entrants.load", lambda game, name, seed: load(game, "greedy"))
    with pytest.raises(ValueError, match="heuristic no longer plays as it did"):
        play()


def test_damaged_blocks_of_a_journal_are_played_again(folder, monkeypatch):
    play = functools.partial(match, "tripeaks", "greedy", deals=40, block_size=4, workers=0, out="run", resume=True)
    whole, played, referee = play(), [], BlockPlayer.__call__
    with closing(sqlite3.connect("run/progress.sqlite")) as sql, sql:
        sql.execute("UPDATE blocks SET outcomes = zeroblob(length(outcomes)) WHERE number = 3")
        sql.execute("UPDATE blocks SET details = CAST(x'ff' AS TEXT) WHERE number = 5")
    monkeypatch.setattr(BlockPlayer, "__call__", lambda self, block: played.append(block) or referee(self, block))
    assert play().per_deal.tolist() == whole.per_deal.tolist()
    assert [block.numbers.start for block in played if block.numbers] == [0, 12, 20]


def buggy(view):
    return view.legal_actions()[0] if view.streak < 6 else 1 / 0


def test_forfeits_warn_and_show_in_every_output(folder):
    with pytest.warns(ForfeitWarning, match="by buggy.*ZeroDivisionError"):
        result = tournament("tripeaks", [buggy], deals=20, workers=0, out="run")
    lost = json.loads((folder / "run/results.json").read_text())["forfeit_counts"]["buggy"]
    typeset = [line for line in result.latex().splitlines() if not line.startswith("%")]
    assert sum(f"FORFEITED GAMES: {lost} by buggy" in line for line in typeset) == 2
    header, *rows = (line.split(",") for line in (folder / "run/head_to_head.csv").read_text().splitlines())
    assert {row[0]: row[header.index("forfeits")] for row in rows} == {"buggy": str(lost), "greedy": "0"}
    for figure in result.plot_ratings(), result.plot_head_to_head():
        assert f"{lost} by buggy" in figure.get_suptitle()
    with pytest.warns(ForfeitWarning):
        match("tripeaks", buggy, deals=20, workers=0)
    with pytest.warns(ForfeitWarning, match="forfeited"):
        play_series(buggy, "random", games=1)


def test_a_group_is_measured_over_its_runs_and_the_deals():
    alone = measure("tripeaks", "greedy", deals=100)
    assert measure("tripeaks", ["greedy"] * 3, deals=100).interval == pytest.approx(alone.interval)
    far_apart = measure("tower-poker", ["greedy", "heuristic"], deals=50)
    assert far_apart.interval == (0, 1) and 0.6 < far_apart.value < 0.8
