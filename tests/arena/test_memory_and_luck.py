"""Bots that remember, and bots that bring their own luck, are measured rightly or refused."""

import functools
import importlib
import pickle
import secrets
import sys
import threading

import gymnasium
import numpy as np
import pytest
import torch

from peaktower.agents import hint, load
from peaktower.agents.review import review
from peaktower.app.widget import Board
from peaktower.arena import Deals, ForfeitWarning, Workers, exploitability, match, measure, tournament
from peaktower.arena.contests import luck
from peaktower.arena.contests.blocks import BlockPlayer, DealBlock
from peaktower.arena.referees.referee import Referee
from peaktower.envs import Bot, Games, PolicyBot, TowerPoker, TowerPokerBatch, TriPeaks
from peaktower.envs.game_ids import MATCH_LANES
from peaktower.envs.records import Record
from peaktower.envs.text import TextEnv


@pytest.fixture(scope="module")
def workers():
    with Workers(1) as pool:
        yield pool


class Diarist(Bot):
    """Has no `begin`. It fails if an id brings another seat or another game than before, and plays by its memory."""

    def __init__(self):
        self.seen = {}

    def act(self, view):
        seat, history, held = self.seen.get(view.game_id, (view.seat, None, set()))
        assert seat == view.seat
        assert history is None or (view.history[: len(history)] == history != view.history)
        self.seen[view.game_id] = seat, view.history, (held := held | set(getattr(view, "hand", ())))
        return view.legal_actions()[len(held) % len(view.legal_actions())]


class Told(Diarist):
    """It also fails if it moves in a game that it has not begun, or begins one twice."""

    def __init__(self):
        self.seen, self.begun, self.open = {}, set(), set()

    def begin(self, game_ids):
        assert self.begun.isdisjoint(game_ids.tolist())
        self.begun.update(game_ids.tolist())
        self.open.update(game_ids.tolist())

    def end_games(self, game_ids):
        for game_id in game_ids.tolist():
            self.open.remove(game_id)

    def act(self, view):
        assert view.game_id in self.open
        return super().act(view)


def test_a_bot_with_memory_scores_the_same_everywhere(workers):
    bot, options = Diarist(), {"deals": 12, "deal_set": "validation"}
    scores = [match("tower-poker", bot, "random", workers=where, **options) for where in (0, 0, workers)]
    assert not any(result.forfeits for result in scores)
    figures = {result.score for result in scores} | {measure("tower-poker", bot, "random", **options).value}
    assert figures == {measure("tower-poker", Told(), "random", **options).value}


def in_a_tournament(bot):
    assert not tournament("tower-poker", [bot, bot, "random"], deals=2, block_size=2, workers=0).forfeits


def as_an_opponent(bot, autoreset="same-step"):
    batches = [TowerPokerBatch(2, seed=0, opponent=bot, autoreset=autoreset, variant="small") for _ in range(2)]
    steps = [batch.reset() for batch in batches]
    for _ in range(20):
        steps = [batch.step(now.action_mask.argmax(axis=1)) for batch, now in zip(batches, steps, strict=True)]


def in_two_envs(bot):
    envs = [gymnasium.make("peaktower/TowerPoker-v0", opponent=bot, seat=1) for _ in range(2)]
    for env in envs * 2:
        env.reset(seed=0)


def asked_by_a_batch(bot):
    batch = TowerPokerBatch(2, seed=0, variant="small")
    batch.reset()
    for _ in range(40):
        batch.step(batch.ask(bot))


def in_playouts(bot):
    for _ in range(2):
        Games.deal("tower-poker", 2, seed=0, variant="small").play_out(bot)


def as_an_adviser(bot):
    game = TriPeaks(seed=0)
    assert hint(game.view(), bot)[0].action == hint(game.view(), bot)[0].action
    while not game.over:
        game.play(game.legal_actions()[-1])
    assert review(Record.of(game, ["drawer"]), adviser=bot)


def as_a_text_envs_judge(bot):
    env = TextEnv("tower-poker", opponent=None, reward="cost", judge=bot)
    for seed in range(2):
        env.reset(seed=seed)
        for _ in range(3):
            env.step(env.game.action_name(env.game.legal_actions()[0]))
        env.finish()


def before_two_referees(bot):
    game, referees = TowerPoker(seed=0, variant="small"), [Referee(bot), Referee(bot)]
    while not game.over:
        game.play(referees[game.to_move].move(game.view(), 0))


@pytest.mark.parametrize("kind", [Diarist, Told])
@pytest.mark.parametrize(
    "use",
    [
        in_a_tournament,
        as_an_opponent,
        functools.partial(as_an_opponent, autoreset="next-step"),
        in_two_envs,
        asked_by_a_batch,
        in_playouts,
        as_an_adviser,
        as_a_text_envs_judge,
        before_two_referees,
    ],
)
def test_every_seat_of_every_game_has_an_id_of_its_own(use, kind):
    use(bot := kind())
    assert len(bot.seen) >= 2
    assert len(getattr(bot, "open", ())) <= 4, "only the games under way have not ended"


class Counter(PolicyBot):
    """Plays its first legal move at first, and its last when it has moved in that game before."""

    def __init__(self):
        self.moved = set()

    def policy(self, views, keys=None):
        legal = [view.legal_actions()[-(view.game_id in self.moved)] for view in views]
        self.moved.update(views.game_ids.tolist())
        return np.eye(267)[legal]


def with_batch_norm(training):
    torch.manual_seed(0)
    size = len(TowerPoker(seed=0).view().observation)
    network = torch.nn.Sequential(torch.nn.Linear(size, 8), torch.nn.BatchNorm1d(8), torch.nn.Linear(8, 267))

    def chances(observations, masks):
        logits = network.train(training)(torch.tensor(observations).float())
        return logits.masked_fill(torch.tensor(masks) == 0, -torch.inf).softmax(1)

    return load("tower-poker", chances, policy=True)


def test_an_exact_figure_is_refused_if_ids_or_neighbours_change_the_answers():
    with pytest.raises(ValueError, match="keeps memory between moves"):
        exploitability(Counter(), variant="tiny")
    with torch.random.fork_rng():
        with pytest.raises(ValueError, match=r"depend on the other views.*eval\(\)"):
            exploitability(with_batch_norm(training=True), variant="tiny")
        assert 0.5 < exploitability(with_batch_norm(training=False), variant="tiny") < 1


def test_a_notebooks_opponent_does_not_remember_undone_moves_and_is_told_of_the_end():
    board = Board("tower-poker", bot := Told(), variant="tiny", seed=0)
    for _ in range(2):
        board.play(board.game.legal_actions()[0])
    board.undo()
    while not board.game.over:
        board.play(board.game.legal_actions()[0])
    assert (len(bot.begun), bot.open) == (2, set())


def play_on(batch, steps):
    for _ in range(steps):
        batch.step(batch.action_masks().argmax(axis=1))
    return batch


def test_a_batch_that_is_unpickled_in_a_new_process_repeats_no_id(monkeypatch):
    monkeypatch.setattr("peaktower.envs.game_ids._next_lane", MATCH_LANES)
    batch = TowerPokerBatch(2, opponent=Diarist(), variant="tiny", seed=0)
    batch.reset()
    pickled, later = pickle.dumps(play_on(batch, 21)), play_on(batch, 20).states
    monkeypatch.setattr("peaktower.envs.game_ids._next_lane", MATCH_LANES)
    assert play_on(pickle.loads(pickled), 20).states.tobytes() == later.tobytes()


def test_a_batch_tells_a_bot_without_begin_when_its_games_end():
    class Tidy(Diarist):
        def end_games(self, game_ids):
            for game_id in game_ids.tolist():
                del self.seen[game_id]

    batch = TowerPokerBatch(2, opponent=(bot := Tidy()), seat=1, variant="tiny", seed=0)
    batch.reset()
    play_on(batch, 30)
    assert len(bot.seen) == 2


class Homemade(Bot):
    def __init__(self):
        self.state = 1

    def toss(self):
        self.state = (1664525 * self.state + 1013904223) % 2**32
        return self.state >> 16

    def act(self, view):
        return view.legal_actions()[self.toss() % len(view.legal_actions())]


class Predrawn(Homemade):
    def __init__(self):
        self.numbers = iter(np.random.default_rng(0).integers(100, size=20_000).tolist())

    def toss(self):
        return next(self.numbers)


class Yielding(Predrawn):
    """It cannot be pickled."""

    def __init__(self):
        self.numbers, self.lock = (number**2 // 7 for number in range(10**9)), threading.Lock()


class Mixed(Homemade):
    def act(self, view):
        return self.rng.choice(view.legal_actions()) if self.toss() % 2 else view.legal_actions()[0]


class IgnoresItsSeed(Homemade):
    def __init__(self, seed):
        self.state = 1


class StartsOver(Homemade):
    def begin(self, game_ids):
        self.state = 1


class UnluckyAtFirst(Homemade):
    """Its luck changes only its first game, which the first block has played before the trial."""

    def act(self, view):
        self.state += not view.history
        return view.legal_actions()[-(self.state == 2)]


SHARED = Homemade()


def through_a_module(view):
    return SHARED.act(view)


@pytest.mark.parametrize(
    "bot",
    [Homemade(), Predrawn, Yielding, Mixed(), IgnoresItsSeed, StartsOver(), UnluckyAtFirst(), through_a_module],
    ids=range(8),
)
def test_luck_that_would_repeat_in_every_block_is_refused_with_the_remedy(bot, workers, tmp_path):
    with pytest.raises(ValueError, match=r"same luck in every block.*`self.rng`.*takes `seed`"):
        match("tripeaks", bot, deals=32, block_size=4, workers=workers, out=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("block_size", [None, 4])
def test_numbers_that_a_file_draws_on_import_are_refused_unless_it_seeds_them(tmp_path, block_size):
    code = "import numpy as np\nW = np.random.default_rng({}).random(29)\n"
    code += "bot = lambda v: max(v.legal_actions(), key=W.item)"
    play = functools.partial(match, "tripeaks", f"{tmp_path}/drawn.py:bot", deals=20, block_size=block_size, workers=0)
    (tmp_path / "drawn.py").write_text(code.format("np.random.randint(1 << 30)"))
    with pytest.raises(ValueError, match="plays differently each time that it is made"):
        play()
    (tmp_path / "drawn.py").write_text(code.format(7))
    assert play().score == play().score


def test_a_neighbours_draws_are_found_too_and_a_scripts_change_to_it_is_none(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for name, order in ("shuffled", "np.random.permutation(29)"), ("fixed", "np.arange(29)"):
        (tmp_path / f"{name}_order.py").write_text(f"import numpy as np\nORDER = {order}")
        bot = f"import {name}_order as own\nbot = lambda view: max(view.legal_actions(), key=own.ORDER.item)"
        (tmp_path / f"{name}.py").write_text(bot)
    with pytest.raises(ValueError, match="plays differently each time that it is made"):
        measure("tripeaks", "shuffled:bot", deals=20)
    changed = importlib.import_module("fixed_order")
    changed.ORDER = -changed.ORDER
    assert measure("tripeaks", "fixed:bot", deals=20).value > 300 and sys.modules["fixed_order"] is changed


def test_in_this_process_a_generator_runs_on_unless_it_starts_over():
    play = functools.partial(match, "tripeaks", deals=32, block_size=4, workers=0)
    assert len(set(play(Homemade()).per_deal[:, 0])) > 16
    with pytest.raises(ValueError, match="same luck in every block"):
        play(StartsOver())


class Tallying(Bot):
    """Its luck follows from all the keys of a call, and it changes only in a count."""

    calls = 0

    def act_batch(self, views, keys):
        self.calls += 1
        draws = np.random.default_rng(keys.astype(np.uint64)).random(views.action_mask.shape)
        return ((1 + draws) * views.action_mask).argmax(axis=1)


class Habitual(Bot):
    """It learns, in that it keeps to the first choice that it made among the same moves."""

    def __init__(self):
        self.habits = {}

    def act(self, view):
        return self.habits.setdefault(tuple(view.legal_actions()), self.rng.choice(view.legal_actions()))


def test_luck_from_a_calls_keys_is_accepted_and_so_is_learning_in_this_process(workers):
    play = functools.partial(match, "tripeaks", deals=16, block_size=4)
    assert np.array_equal(play(Tallying(), workers=0).per_deal, play(Tallying(), workers=workers).per_deal)
    play(learner := Habitual(), workers=0)
    assert learner.habits


def test_a_bots_luck_is_tried_once_and_not_by_every_worker(monkeypatch):
    trials, deals = [], Deals("tripeaks", 8)
    monkeypatch.setattr(luck, "repeats_its_luck", lambda *_, **__: trials.append(1))
    for start in range(0, 8, 2):
        BlockPlayer(deals, ["a"], [Tallying()], None, None, False, True)(DealBlock(range(start, start + 2), (0,)))
    assert len(trials) == 1


TOSSES = np.random.default_rng(0)


@functools.lru_cache(0)
def tossed(count):
    return TOSSES.integers(count)


def test_a_generator_behind_a_cached_function_is_seeded_for_each_block():
    def bot(view):
        return view.legal_actions()[tossed(len(view.legal_actions()))]

    first, second = (match("tripeaks", bot, deals=8, block_size=4, workers=0).per_deal for _ in range(2))
    assert np.array_equal(first, second)


CALLS = []


def typo(view):
    CALLS.append(1)
    return view.legal_action()[0]


def test_a_bot_that_fails_in_every_game_stops_the_match_early_and_leaves_no_files(tmp_path):
    with pytest.raises(ValueError, match=r"(?s)typo has forfeited 32 games and finished none.*view.legal_action\(\)"):
        match("tower-poker", "random", typo, workers=0, out=tmp_path)
    assert len(CALLS) < 50 and not list(tmp_path.iterdir())
    with pytest.warns(ForfeitWarning):
        assert len(match("tower-poker", "random", typo, deals=5, workers=0).forfeits) == 10


def test_a_bot_that_never_plays_the_same_twice_can_resume(tmp_path):
    def unrepeatable(view):
        return secrets.choice(view.legal_actions())

    play = functools.partial(match, "tripeaks", unrepeatable, deals=8, block_size=4, workers=0, out=tmp_path)
    assert play().score == play(resume=True).score


def test_results_name_the_version_of_each_bot(tmp_path):
    result = match("tripeaks", "ppo", "ppo-v1", deals=2, block_size=2, workers=0, records=tmp_path)
    assert result.as_json()["sources"] == ["ppo-v2", "ppo-v1"]
    assert all("Here ppo is ppo-v2." in text for text in (str(result), result.markdown(), result.latex()))
    assert Record.load(tmp_path / "deal-0-bots-0.json").notes["bots"] == ["ppo-v2"]
    assert "inf" not in str(result), "one block gives its time a move no interval"


def test_loading_leaves_the_process_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "addaudithook", lambda hook: pytest.fail("an audit hook cannot be removed"))
    plain_open = open
    (tmp_path / "alone.py").write_text("import alone_choice\nplay = lambda view: alone_choice.ACTION")
    for action in 0, 1:
        (tmp_path / "alone_choice.py").write_text(f"ACTION = {action}")
        assert load("tower-poker", "alone:play").act(TowerPoker(seed=0).view()) == action
        assert list(tmp_path.glob("__pycache__/alone_choice.*.pyc")) and open is plain_open
