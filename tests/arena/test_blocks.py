import inspect
from functools import partial

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.arena import Deals, match, measure, tournament
from peaktower.arena.contests.sizing import Habits
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.statistics.intervals import Mean
from peaktower.envs import Bot

HERE = {"workers": 0, "progress": False}


class Counting(Bot):
    def __init__(self, games_at_once=1):
        self.sizes, self.games_at_once = [], games_at_once

    def act_batch(self, views, keys):
        self.sizes.append(len(keys))
        return views.action_mask.argmax(axis=1)


class Moody(Bot):
    """A batched bot whose seed decides how it plays all its games."""

    def __init__(self, seed):
        self.draws = bool(np.random.default_rng(seed).integers(2))

    def act_batch(self, views, keys):
        masks = views.action_mask
        return 28 - masks[:, ::-1].argmax(axis=1) if self.draws else masks.argmax(axis=1)


def first_legal(view):
    return view.legal_actions()[0]


@pytest.mark.parametrize(("deals", "size"), [(64, 64), (1000, 500)])
def test_a_batched_bot_plays_large_blocks(deals, size):
    match("tripeaks", bot := Counting(), "greedy", deals=deals, **HERE)
    assert max(bot.sizes) == size


@pytest.mark.parametrize(("wanted", "size"), [(1, 1), (8, 8)])
def test_beside_a_slow_bot_blocks_are_small_unless_a_bot_asks_for_more(wanted, size):
    match("tower-poker", bot := Counting(wanted), first_legal, deals=16, variant="tiny", **HERE)
    assert max(bot.sizes) == size


def test_a_run_resumes_with_the_block_size_that_it_had(tmp_path):
    first = match("tripeaks", "greedy", deals=40, block_size=4, out=tmp_path, **HERE)
    again = match("tripeaks", "greedy", deals=40, out=tmp_path, resume=True, **HERE)
    assert (again.mean, again.seconds_per_move) == (first.mean, first.seconds_per_move)


def one_draw_a_call(observations, masks, rng):
    return 28 - masks[:, ::-1].argmax(axis=1) if rng.random() < 0.3 else masks.argmax(axis=1)


def test_luck_that_a_blocks_games_share_widens_every_interval():
    def width(estimate):
        return estimate.high - estimate.low

    result = match("tripeaks", Moody, deals=640, **HERE)
    blocks = result.per_deal.reshape(16, 40).mean(axis=1)
    assert width(result.mean) == pytest.approx(2 * 2.131 * blocks.std(ddof=1) / 4, rel=0.03)
    as_independent = Mean(0, 3295).add(result.per_deal[:, 0]).estimate()
    assert width(result.mean) > 4 * width(as_independent)
    assert measure("tripeaks", Moody, deals=640, deal_set="seeded") == result.mean
    ratings = tournament("tripeaks", [Moody], deals=640, **HERE)
    assert width(ratings.head_to_head["Moody", "greedy"]) > 0.2 and width(ratings.ratings["Moody"]) > 150


def a_draw_for_each_game(observations, masks):
    return (np.random.random(masks.shape) * masks).argmax(axis=1)  # noqa: NPY002


def both_kinds_of_draw(observations, masks):
    return masks.argmax(axis=1) if np.random.random() < 0.02 else a_draw_for_each_game(observations, masks)  # noqa: NPY002


class Settling(Bot):
    """It draws its habits when it first moves."""

    habits = None

    def act_batch(self, views, keys):
        self.habits = 1 + self.rng.random(29) if self.habits is None else self.habits
        return (self.habits * views.action_mask).argmax(axis=1)


def a_draw_that_seldom_matters(observations, masks):
    return one_draw_a_call(observations, masks, np.random) if np.random.random() < 1e-6 else masks.argmax(axis=1)  # noqa: NPY002


def the_same_from_its_rng(observations, masks, rng):
    return one_draw_a_call(observations, masks, rng) if rng.random() < 1e-6 else masks.argmax(axis=1)


SHARING = (one_draw_a_call, both_kinds_of_draw, Settling, a_draw_that_seldom_matters, the_same_from_its_rng)


@pytest.mark.parametrize("bot", [*SHARING, a_draw_for_each_game, Counting()])
def test_luck_that_is_drawn_for_a_call_or_kept_is_told_from_that_of_single_games(bot):
    loaded = load("tripeaks", bot, batched=True) if inspect.isfunction(bot) else bot
    habits = Habits.of([Entrant("tripeaks", loaded, 0)], Deals("tripeaks", 64), None)
    assert habits.block_size(64, 1) == (4 if bot in SHARING else 64)


class SeldomWeak(Bot):
    def begin(self, game_ids):
        self.is_weak = self.rng.random() < 0.1

    def act(self, view):
        return view.legal_actions()[-1 if self.is_weak else 0]


class SeldomWeakInBatches(SeldomWeak):
    def act_batch(self, views, keys):
        return 28 - views.action_mask[:, ::-1].argmax(axis=1) if self.is_weak else views.action_mask.argmax(axis=1)


@pytest.mark.parametrize("bot", [SeldomWeak, SeldomWeakInBatches])
def test_a_draw_as_games_begin_gets_many_blocks_that_each_count_once(bot):
    habits = Habits.of([Entrant("tripeaks", bot, 0)], Deals("tripeaks", 1024), None)
    assert habits.share_luck and habits.block_size(1024, 1) == 8


class Untrained(Counting):
    def __init__(self):
        self.weights = 1 + np.random.random(29)  # noqa: NPY002

    def act_batch(self, views, keys):
        return (self.weights * views.action_mask).argmax(axis=1)


class Unseeded(Untrained):
    def __init__(self):
        self.weights = 1 + np.random.default_rng().random(29)


class Stamped(Counting):
    def __init__(self):
        self.sizes, self.stamp = [], np.random.random()  # noqa: NPY002


def test_a_bot_that_plays_by_what_it_drew_when_it_was_made_is_refused():
    for bot in (Untrained, Unseeded):
        for play in (partial(match, **HERE), measure):
            with pytest.raises(ValueError, match=f"{bot.__name__} plays differently each time that it is made"):
                play("tripeaks", bot, deals=20)
    assert match("tripeaks", one := Untrained(), deals=20, **HERE).mean == measure(
        "tripeaks", one, deals=20, deal_set="seeded"
    )
    assert match("tripeaks", Stamped, deals=20, **HERE).mean == match("tripeaks", Counting, deals=20, **HERE).mean


@pytest.mark.manual
def test_intervals_hold_the_truth_for_a_bot_whose_luck_comes_with_its_seed():
    halves = [Moody(seed) for seed in range(8)]
    truth = np.mean(
        [measure("tripeaks", bot, deals=20_000).value for bot in {bot.draws: bot for bot in halves}.values()]
    )
    intervals = [match("tripeaks", Moody, deals=320, seed=seed, **HERE).interval for seed in range(100)]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.9
