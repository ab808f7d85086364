import copy
import pickle
from functools import partial

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.compiled import RandomBot
from peaktower.envs import Bot, IllegalActionError, TowerPoker, TowerPokerBatch, TriPeaks, TriPeaksBatch
from peaktower.envs.game_ids import ROWS

RANDOM = RandomBot()
BATCHES = {
    "tripeaks": TriPeaksBatch,
    "tripeaks with every block": partial(TriPeaksBatch, all_open=True, lookahead=True, history=True),
    "self-play": partial(TowerPokerBatch, mode="random", history=True),
    "against greedy": partial(TowerPokerBatch, mode="split", opponent="greedy", hand_size=3),
}
each_batch = pytest.mark.parametrize("make", BATCHES.values(), ids=BATCHES)


class Spy(Bot):
    """Plays at random, and notes all that it is told."""

    def __init__(self):
        self.begun, self.ended, self.calls = [], [], []

    def begin(self, game_ids):
        self.begun.append(game_ids.tolist())

    def end_games(self, game_ids):
        self.ended.append(game_ids.tolist())

    def act_batch(self, views, keys):
        assert set(views.game_ids) <= {row for rows in self.begun for row in rows}
        self.calls.append((views, keys))
        return RANDOM.act_batch(views, keys)


def rows_of(calls):
    return [[game_id % ROWS for game_id in game_ids] for game_ids in calls]


def run(batch, steps):
    return [batch.step(batch.ask(RANDOM)) for _ in range(steps)]


def finish(batch):
    """Play a batch that is never reset to its end, and return each seat's return."""
    return sum(step.rewards for step in run(batch, 100))


def decks(batch):
    return {deck.tobytes() for deck in batch.states["deck"]}


@each_batch
def test_a_batch_shows_what_the_games_views_show(make):
    batch = make(5, seed=0, autoreset="next-step", on_illegal="raise")
    now, endings = batch.reset(), 0
    for _ in range(130):
        for row, seat in enumerate(now.to_move):
            game = batch.game(row)
            view = game.view(seat)
            assert now.observation[row].tolist() == batch.layout.observe(view.states)[0].tolist()
            assert now.action_mask[row].nonzero()[0].tolist() == game.legal_actions()
            assert now.done[row] == game.over
        assert (now.observation >= 0).all() and (now.observation <= batch.layout.high).all()
        assert (batch.action_masks() == now.action_mask).all()
        now = batch.step(batch.ask(RANDOM))
        endings += now.done.sum()
    assert endings >= 5


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (TriPeaksBatch, lambda game: [game.score]),
        (partial(TriPeaksBatch, reward="clearing"), lambda game: [game.cleared]),
        (TowerPokerBatch, lambda game: np.sign(np.subtract(game.points, game.points[::-1]))),
        (partial(TowerPokerBatch, reward="points"), lambda game: np.subtract(game.points, game.points[::-1])),
        (
            partial(TowerPokerBatch, reward="points", full_board=True, opponent="random"),
            lambda game: np.subtract(game.points, game.points[::-1]),
        ),
    ],
)
def test_rewards_add_up_to_the_result(make, expected):
    batch = make(40, seed=1, autoreset="disabled")
    batch.reset()
    bot = load(batch.game(0).name, "greedy")
    returns = sum(batch.step(batch.ask(bot)).rewards for _ in range(100))
    assert batch.done.all() and returns.min() < returns.max()
    np.testing.assert_array_equal(returns, [expected(batch.game(row)) for row in range(40)])


@each_batch
def test_a_same_step_reset_keeps_the_finished_games_reward_and_observation(make):
    same, manual = make(6, seed=2), make(6, seed=2, autoreset="disabled")
    before, _ = same.reset(), manual.reset()
    for _ in range(120):
        actions = same.ask(RANDOM)
        now, ended = same.step(actions), manual.step(actions)
        np.testing.assert_equal(now[3:7], ended[3:7])
        np.testing.assert_array_equal(now.final_observation, ended.observation[ended.done])
        np.testing.assert_array_equal(now.mover_reward, now.rewards[np.arange(6), before.to_move])
        np.testing.assert_equal(now[:3], manual.reset(mask=ended.done)[:3])
        before = now


@each_batch
def test_every_step_has_arrays_of_its_own(make):
    batch = make(3, seed=0)
    first = batch.reset()
    second, third = run(batch, 2)
    arrays = [array for step in (first, second, third) for array in step if array is not None] + [batch.states]
    assert not any(np.shares_memory(a, b) for index, a in enumerate(arrays) for b in arrays[:index])


@each_batch
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_has_the_same_future(make, duplicate):
    batch = make(3)
    batch.reset()
    run(batch, 7)
    twin = duplicate(batch)
    assert twin.game(0).view() == batch.game(0).view()
    np.testing.assert_equal(run(twin, 120), run(batch, 120))


def test_neighbouring_seeds_share_no_deals():
    dealt = {bytes(TriPeaks(seed).deck) for seed in range(50)}
    for seed in (0, 1, 10**30):
        batch = TriPeaksBatch(50, seed=seed)
        for _ in range(3):
            batch.reset()
            dealt |= decks(batch)
    assert len(dealt) == 50 + 3 * 3 * 50


def test_a_seed_restarts_the_deals_whatever_the_size_of_the_batch():
    small, large = TriPeaksBatch(2, seed=5), TriPeaksBatch(9)
    first = small.reset().observation
    assert (small.reset().observation != first).any()
    assert (small.reset(seed=5).observation == first).all()
    assert (large.reset(seed=np.int64(5)).observation[:2] == first).all()


def test_each_row_may_have_a_seed_of_its_own():
    batch, other = TriPeaksBatch(3, seed=[7, None, 2**70]), TriPeaksBatch(3, seed=[7, None, 2**70])
    batch.reset(), other.reset()
    assert [batch.game(row).deck for row in (0, 2)] == [TriPeaks(7).deck, TriPeaks(2**70).deck]
    assert batch.game(1).deck != other.game(1).deck


def test_a_chosen_deal_goes_to_the_picked_rows_and_the_seed_settles_the_rest():
    batch = TowerPokerBatch(3, "random", seed=[0, 1, 2])
    batch.reset(jokers=("black", "black"))
    assert (batch.game(2).deck, batch.game(2).jokers) == (TowerPoker(seed=2).deck, ("black", "black"))
    run(batch, 3)
    batch.reset(mask=[False, True, False], deck=range(52))
    assert [len(batch.game(row).history) for row in range(3)] == [3, 0, 3]
    assert batch.game(1).hands == ([0, 1, 2, 3, 4], [5, 6, 7, 8, 9])


@pytest.mark.parametrize(
    ("options", "worst"),
    [({}, 1), ({"reward": "points"}, 3), ({"reward": "points", "full_board": True}, 5)],
)
def test_a_forfeit_has_the_heaviest_loss_that_play_can_bring(options, worst):
    honest, batch = (TowerPokerBatch(400, seed=0, autoreset="disabled", **options) for _ in range(2))
    honest.reset(), batch.reset()
    assert finish(honest).min() == -worst
    steps = run(batch, 78)
    live, movers = ~steps[-1].done, steps[-1].to_move
    now = batch.step((steps[-1].action_mask == 0).argmax(axis=1))
    returns = (sum(step.rewards for step in steps) + now.rewards)[live]
    assert live.any() and now.done.all() and (now.illegal == live).all() and not now.action_mask.any()
    assert (returns[np.arange(live.sum()), movers[live]] == -worst).all() and not returns.sum(axis=1).any()


@pytest.mark.parametrize(
    ("on_illegal", "actions", "error", "cause"),
    [
        ("raise", [28, 0, 28], IllegalActionError, "game 1: action 0 is illegal: the card in slot 0 is covered"),
        ("forfeit", [28, 28, -1], ValueError, "game 2: an action must be a whole number from 0 to 28, not -1"),
        ("forfeit", [28, 29, 28], ValueError, "not 29"),
        ("forfeit", np.array([28, 28, 2**64 - 1], np.uint64), ValueError, "from 0 to 28"),
        ("forfeit", [28, 28], ValueError, r"3 whole numbers, not int64 of shape \(2,\)"),
        ("forfeit", [28.0] * 3, ValueError, "not float64"),
        ("forfeit", [True] * 3, ValueError, "not bool"),
    ],
)
def test_refused_actions_change_nothing(on_illegal, actions, error, cause):
    batch, untouched = (TriPeaksBatch(3, seed=0, on_illegal=on_illegal) for _ in range(2))
    batch.reset(), untouched.reset()
    with pytest.raises(error, match=cause):
        batch.step(actions)
    np.testing.assert_equal(run(batch, 60), run(untouched, 60))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"deck": "As Ks"}, "52 cards"),
        ({"seed": 3, "jokers": ("red", "red")}, "jokers of classic mode"),
        ({"seed": [1, 2]}, "3 of them"),
        ({"seed": [1, 2, -3]}, "negative"),
        ({"seed": 1.5}, "whole number"),
        ({"mask": [0, 1, 0]}, "3 booleans"),
    ],
)
def test_a_refused_reset_changes_nothing(options, cause):
    batch, untouched = (TowerPokerBatch(3, seed=0) for _ in range(2))
    batch.reset(), untouched.reset()
    with pytest.raises(ValueError, match=cause):
        batch.reset(**options)
    np.testing.assert_equal(run(batch, 100), run(untouched, 100))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"num_envs": 0}, "num_envs must be"),
        ({"num_envs": 10**9}, "to 10,000,000"),
        ({"reward": "clearing"}, "win, points"),
        ({"on_illegal": "ignore"}, "forfeit, raise"),
        ({"autoreset": True}, "same-step, next-step, disabled"),
        ({"threads": 0}, "threads must be"),
        ({"opponent": "nobody"}, "greedy"),
        ({"opponent": load("tripeaks", "greedy")}, "plays tripeaks"),
        ({"opponent": "random", "seat": 2}, "a seat must be"),
        ({"seat": 0}, "needs an opponent"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        TowerPokerBatch(**{"num_envs": 2} | options)


def test_a_batch_must_be_reset_first():
    with pytest.raises(ValueError, match="call reset"):
        TriPeaksBatch(1).step([28])


def test_an_opponent_gets_its_own_views_of_the_whole_batch_in_one_call():
    spy = Spy()
    batch = TowerPokerBatch(5000, seed=0, opponent=spy, seat=1, threads=2)
    assert (batch.reset().to_move == 1).all()
    assert rows_of(spy.begun) == [list(range(5000))]
    assert [len(views) for views, _ in spy.calls] == [5000, 5000]
    run(batch, 2)
    (draws, draw_keys), (_, placement_keys) = spy.calls[:2]
    assert draws[3] == TowerPoker(deck=batch.game(3).deck).view(0), "what it was given has not been overwritten"
    assert len({*draw_keys, *placement_keys}) == 10_000


def test_an_opponents_keys_do_not_depend_on_the_cards():
    keys = []
    for deck in (range(52), range(51, -1, -1)):
        TowerPokerBatch(2, seed=0, opponent=(spy := Spy()), seat=1).reset(deck=deck)
        keys.append(spy.calls[0][1].tolist())
    assert keys[0] == keys[1]


def test_an_opponent_is_told_of_each_game_and_can_be_replaced():
    first, second = Spy(), Spy()
    batch = TowerPokerBatch(4, seed=0, opponent=first)
    batch.reset()
    endings = [step.done.nonzero()[0].tolist() for step in run(batch, 60) if step.done.any()]
    run(batch, 2)  # by now it has moved in every game
    begun = [game_id for game_ids in first.begun for game_id in game_ids]
    assert endings and rows_of(first.ended) == endings and len(set(begun)) == len(begun) == 4 + sum(map(len, endings))
    batch.opponent, calls = second, len(first.calls)
    with pytest.raises(ValueError, match="nobody"):
        batch.opponent = "nobody"
    run(batch, 2)
    assert sorted(row for rows in rows_of(second.begun) for row in rows) == [0, 1, 2, 3]
    assert rows_of(first.ended)[-1] == [0, 1, 2, 3] and len(first.calls) == calls
    with pytest.raises(ValueError, match="no opponent"):
        TowerPokerBatch(1).opponent = "random"


def test_the_seat_is_drawn_anew_for_each_game():
    batch = TowerPokerBatch(2000, seed=0, opponent="random")
    pairs = np.bincount(2 * batch.reset().to_move + batch.reset().to_move)
    assert pairs == pytest.approx([500] * 4, abs=70)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ([0, 7], "the opponent, in game 1: action 7 is illegal: a turn begins with a draw"),
        ([-1, 0], "the opponent, in game 0: an action must be"),
        ([0], "the opponent's actions must be 2 whole numbers"),
        (None, "the opponent's actions"),
    ],
)
def test_an_opponents_bad_action_raises_and_is_not_played(reply, cause):
    class Faulty(Bot):
        def act_batch(self, views, keys):
            return reply

    batch = TowerPokerBatch(2, seed=0, opponent=Faulty(), seat=0)
    batch.reset()
    with pytest.raises(ValueError, match=cause):
        run(batch, 2)
    assert batch.states["moves"][1] == 2
    with pytest.raises(ValueError, match="call reset"):
        batch.step([0, 0])
    batch.opponent = "random"
    batch.reset()
    assert any(step.done.any() for step in run(batch, 50))


class _InPython(Bot):
    """Hides a bot's script from the batch."""

    def __init__(self, bot):
        super().__init__()
        self.act_batch = bot.act_batch


@each_batch
def test_a_script_is_asked_for_the_moves_that_its_views_give(make):
    batch = make(40, seed=2, autoreset="disabled")
    batch.reset()
    greedy = load(batch.games().game_type.name, "greedy")
    while not batch.done.all():
        for bot in (greedy, RANDOM):
            actions = batch.ask(bot)
            assert np.array_equal(actions, batch.ask(_InPython(bot)))
        batch.step(actions)


def test_a_script_that_needs_the_full_game_is_refused_in_a_variant_with_the_bots_that_play_it():
    batch = TowerPokerBatch(4, variant="tiny")
    batch.reset(0)
    with pytest.raises(ValueError, match="; random, greedy, cards and tree-search play every variant"):
        batch.ask(load("tower-poker", "heuristic"))
