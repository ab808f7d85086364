import itertools
import pickle
from dataclasses import replace

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.budget import SECONDS_ON_A_CLOCK, Budget
from peaktower.agents.searches import rollouts as search
from peaktower.agents.tower_poker import heuristic
from peaktower.agents.tower_poker.endgame import solve_endgame
from peaktower.agents.tripeaks.rollouts import play_out
from peaktower.arena.clocks import PRESETS, Clock, TimeControl
from peaktower.envs import TowerPoker, TriPeaks, Views


class Ticking:
    """A time source that moves on by a step whenever it is read, and when a test moves it."""

    def __init__(self, step=0.0):
        self.step, self.time = step, 0.0

    def __call__(self):
        self.time += self.step
        return self.time


def on_a_clock(time_left, increment=0, games=1):
    views = Views.of([TowerPoker(seed=seed).view() for seed in range(games)])
    return replace(views, time_left=np.full(games, float(time_left)), increment=increment)


def test_without_a_clock_or_seconds_the_time_is_never_read():
    budget = Budget(50, now=None)
    assert budget.allowance(Views.of([TriPeaks(1).view()]), 0, 30) is None
    assert list(budget.rounds(None)) == [range(50)]
    assert list(replace(budget, samples=7).rounds(None)) == [range(7)]


def test_timed_rounds_use_the_time_without_overrunning_it():
    now, taken = Ticking(), []
    for samples in Budget(50, now=now).rounds(1.0):
        taken += samples
        now.time += 0.001 * len(samples)
    assert taken == list(range(len(taken)))
    assert 0.999 <= now.time <= 1.002
    assert list(itertools.chain(*Budget(50, samples=20, now=now).rounds(1.0))) == list(range(20))
    assert list(Budget(50, now=now).rounds(0)) == []


def test_an_allowance_follows_the_bank():
    patient = Budget(50, seconds=3600)
    assert Budget(50).allowance(on_a_clock(600, 5), 0, 40) == SECONDS_ON_A_CLOCK
    assert 10 < patient.allowance(on_a_clock(600, 5), 0, 40) < patient.allowance(on_a_clock(600, 5), 0, 4) < 300
    assert patient.allowance(on_a_clock(60, games=10), 0, 40) == patient.allowance(on_a_clock(60), 0, 40) / 10
    assert patient.allowance(on_a_clock(0.5, 30), 0, 40) == 0


@pytest.mark.parametrize("control", [PRESETS["bullet"], TimeControl(5), TimeControl(0.5)], ids=str)
@pytest.mark.parametrize("seconds", [None, 3600])
def test_it_never_loses_on_time(control, seconds, monkeypatch):
    """On a machine so slow that a sample takes 50 ms, in a race that never ends by itself."""
    now, bot = Ticking(step=0.001), load("tower-poker", "search", seconds=seconds)

    def slow_race(race, view, key, deals, actions, games):
        now.time += 0.05 * (deals - race["deals"])
        race["deals"] = deals
        return int(race["racing"]).bit_count()

    monkeypatch.setattr(search, "_racing", lambda game: slow_race)
    bot.budget = replace(bot.budget, now=now)
    game, clock = TowerPoker("wild", seed=2, full_board=True), Clock(control, now)
    clock.start(0)
    while not game.over:
        view = game.view()
        view.time_left, view.increment = clock.left(game.to_move), control.increment
        action = bot.act(view)
        game.play(action)
        assert clock.flagged is None
        if action > 1:
            clock.end_turn()
    assert now.time > min(control.bank / 4, 10 * SECONDS_ON_A_CLOCK)


@pytest.mark.parametrize(("mode", "seeds"), [("classic", [157]), ("wild", [76, 122, 208, 214])])
def test_it_plays_a_fixed_deal_perfectly(mode, seeds):
    """The heuristic alone seldom slips so late, but it does in these deals."""
    bot, corrected = load("tower-poker", "search", samples=1), 0
    for seed in seeds:
        game = TowerPoker(mode, seed=seed)
        while not game.over:
            scripted = heuristic.choose(game.state, 0)
            if game.hidden_left == 0:
                results = solve_endgame(game)
                assert results[bot.act(game.view())] == max(results.values())
                corrected += results[scripted] < max(results.values())
            game.play(scripted)
    assert corrected >= len(seeds)


def test_it_gains_on_the_tripeaks_heuristic():
    """Judged on fresh deals at each move where they differ, which needs far fewer games than final scores do."""
    bot, script, gains = load("tripeaks", "search"), load("tripeaks", "heuristic"), []

    def value(view, action):
        games = [view.sample(seed) for seed in range(100)]
        for game in games:
            game.play(action)
        return np.mean([play_out(game.state, 0, 0) for game in games])

    for seed in range(40):
        game = TriPeaks(seed)
        while not game.over:
            view = game.view()
            searched, scripted = bot.act(view), script.act(view)
            if searched != scripted:
                gains.append(value(view, searched) - value(view, scripted))
            game.play(searched)
    assert np.mean(gains) > 2 * np.std(gains) / len(gains) ** 0.5


def test_it_survives_pickling_with_its_options():
    bot, view = load("tripeaks", "search@samples=9", seed=4), TriPeaks(5).view()
    copy = pickle.loads(pickle.dumps(bot))
    assert (copy.budget.samples, copy.act(view)) == (9, bot.act(view))


@pytest.mark.parametrize("option", ["samples=0", "samples=1.5", "seconds=0", "seconds=soon", "seconds=true", "depth=3"])
def test_a_bad_budget_is_refused(option):
    with pytest.raises(ValueError, match=option.partition("=")[0]):
        load("tripeaks", f"search@{option}")
