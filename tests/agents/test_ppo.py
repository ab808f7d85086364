import subprocess
import sys

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.v1.tower_poker_moves import MOVE, PART, describe
from peaktower.arena import measure
from peaktower.envs import TowerPoker, TriPeaks, Views
from peaktower.envs.tower_poker.rules import MODES
from peaktower.evaluators.cards.ranking import Category


def new_games(mode, count):
    return [TowerPoker(mode, seed=seed) if mode else TriPeaks(seed=seed) for seed in range(count)]


def play_out(bot, games):
    """Returns every view that the bot was shown."""
    shown = []
    while going := [game for game in games if not game.over]:
        shown += (views := [game.view() for game in going])
        for game, action in zip(going, bot.act_batch(Views.of(views), np.arange(len(going))), strict=True):
            game.play(action)
    return shown


@pytest.mark.parametrize(("name", "least"), [("ppo-v1", 930), ("ppo-v2", 960)])
def test_the_tripeaks_bot_is_strong(name, least):
    assert measure("tripeaks", name, deals=4000, deal_set="test").low > least


@pytest.mark.parametrize("mode", MODES)
def test_the_tower_poker_bot_is_strong(mode):
    assert measure("tower-poker", "ppo-v1", "greedy", deals=200, deal_set="test", mode=mode).low > 0.75
    assert measure("tower-poker", "ppo-v2", "ppo-v1", deals=100, deal_set="test", mode=mode).low > 0.55


@pytest.mark.parametrize("name", ["ppo-v1", "ppo-v1@temperature=1", "ppo", "ppo@temperature=1"])
@pytest.mark.parametrize("mode", [None, "random"])
def test_a_move_does_not_depend_on_the_batch(mode, name):
    games = new_games(mode, 16)
    bot = load(games[0].name, name)
    views = play_out(bot, games)
    keys = np.arange(len(views))
    assert len(views) > 512  # more than the bot scores at a time
    alone = [bot.act_batch(Views.of([view]), keys[[row]])[0] for row, view in enumerate(views)]
    assert bot.act_batch(Views.of(views), keys).tolist() == alone


@pytest.mark.parametrize("mode", [None, "split"])
def test_hidden_cards_do_not_change_a_move(mode):
    games = new_games(mode, 2)
    bot = load(games[0].name, "ppo-v1")
    for view in play_out(bot, games):
        assert bot.act(view.sample(1).view()) == bot.act(view)


def test_sampling_follows_the_policy():
    game = TowerPoker(seed=1)
    game.play("draw")
    view, bot = game.view(), load("tower-poker", "ppo-v1", temperature=3)
    odds = np.exp(bot.move_logits(describe(view.observation[None], view.action_mask[None])) / 3)
    chosen = bot.act_batch(Views.of([view] * 4000), np.arange(4000))
    shares = np.bincount(chosen, minlength=267)[view.legal_actions()] / 4000
    np.testing.assert_allclose(shares, odds / odds.sum(), atol=0.025)


def test_other_settings_of_the_games_are_played_legally():
    games = [TowerPoker("wild", seed=0, hand_size=size, full_board=True) for size in (1, 7)]
    for game in [*games, TriPeaks(seed=0, all_open=True)]:
        play_out(load(game.name, "ppo-v1"), [game])
        assert game.over


def test_the_features_of_a_full_side_are_exact():
    games = [TowerPoker(MODES[seed % 4], seed=seed, full_board=True) for seed in range(40)]
    for game in games:
        play_out(load("tower-poker", "ppo"), [game])
        view = game.view(0)
        towers = describe(view.observation[None], view.action_mask[None]).parts.view(PART).ravel()
        for number, tower in enumerate(towers):
            assert tower["ours"]["at_least"].sum() == min(game.side_hand(0, number).category, Category.STRAIGHT_FLUSH)
            assert tower["lead"] == np.subtract(*game.tower_points(number))


def test_the_features_of_a_placement_count_its_rank():
    game = TowerPoker(deck=[0, 13, 26, *range(1, 13), *range(14, 26), *range(27, 52)])
    for move in ("draw", "2c>1", "draw", "5c>1", "draw"):
        game.play(move)
    moves = describe(game.view().observation[None], game.view().action_mask[None])
    by_name = dict(zip(map(game.action_name, moves.action), moves.features.view(MOVE).ravel(), strict=True))
    assert by_name["2d>1"][["rank_here", "rank_elsewhere", "rank_in_hand"]].item() == (1, 0, 1)
    assert by_name["2d>2"][["rank_here", "rank_elsewhere", "rank_in_hand"]].item() == (0, 1, 1)
    assert by_name["2d>1"]["side"]["at_least"][2] == 1  # three of a kind are sure, with the last two in the hand


@pytest.mark.parametrize(("jokers", "flush_is_alive"), [(("black", "red"), True), (("red", "black"), False)])
def test_a_joker_keeps_a_flush_alive_only_in_its_colour(jokers, flush_is_alive):
    game = TowerPoker("split", deck=range(52), jokers=jokers)
    for move in ("draw", "2c>1", "draw", "7c>1", "draw"):
        game.play(move)
    moves = describe(game.view().observation[None], game.view().action_mask[None])
    joker = moves.features.view(MOVE).ravel()[moves.action.tolist().index(game.parse_action("X>1"))]
    assert joker["joker"] == 1 and (joker["side"]["flush"] > 0) == flush_is_alive


@pytest.mark.parametrize("temperature", [-1, float("nan"), "hot"])
def test_a_bad_temperature_is_refused(temperature):
    with pytest.raises(ValueError, match="temperature"):
        load("tripeaks", "ppo", temperature=temperature)


def test_playing_needs_no_torch():
    code = (
        "import sys; from peaktower.agents import load; from peaktower.envs import TriPeaks;"
        "load('tripeaks', 'ppo').act(TriPeaks(seed=0).view()); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
