"""The environment with strings in and out."""

import copy
import re

import numpy as np
import pytest

from peaktower.agents import Judge, hint
from peaktower.envs import Bot, Games, TowerPoker, TriPeaks
from peaktower.envs.text import TextEnv, prompt


def first_move(text):
    return "I play **{}**.".format(re.search("Legal moves: ([^,\n]*)", text)[1])


def episode(env, seed=None, reply=first_move):
    """Each text, and each step's reward."""
    texts, rewards, is_over = [env.reset(seed=seed)[0]], [], False
    while not is_over:
        text, reward, is_over, is_cut, _ = env.step(reply(texts[-1]))
        assert not is_cut
        texts, rewards = [*texts, text], [*rewards, reward]
    return texts, rewards


def test_tripeaks_pays_its_points_on_the_deal_of_the_seed():
    texts, rewards = episode(env := TextEnv("tripeaks"), 7)
    assert texts[0] == prompt(TriPeaks(7).view()) and "solitaire" not in texts[1]
    assert sum(rewards) == env.game.score > 0 and texts[-1] == f"The game is over. You scored {env.game.score} points."
    assert all("solitaire" in text for text in episode(TextEnv("tripeaks", repeat_rules=True), 7)[0][:-1])
    with pytest.raises(ValueError, match="call reset"):
        env.step("draw")


def test_one_seed_gives_one_game_against_a_bot():
    env, seats, results = TextEnv("tower-poker", mode="split", towers=2, side_size=2), set(), set()
    for seed in range(8):
        texts, rewards = episode(env, seed)
        assert (texts, rewards) == episode(TextEnv("tower-poker", mode="split", towers=2, side_size=2), seed)
        assert env.game.deal == TowerPoker("split", seed=seed, towers=2, side_size=2).deal
        [seat] = env.seats
        assert rewards[-1] == {seat: 1, None: 0}.get(env.game.winner, -1) and not any(rewards[:-1])
        assert ("you won" in texts[-1]) == (rewards[-1] == 1)
        seats.add(seat), results.add(rewards[-1])
    assert seats == {0, 1} and {1, -1} <= results
    following = episode(env)
    assert following != episode(env, 7) and following == episode(env)


def test_two_models_each_see_their_own_cards_and_the_others_moves():
    env = TextEnv("tower-poker", opponent=None)
    env.reset(seed=3)
    env.step("take")
    text, _, _, _, info = env.step(move := env.game.action_name(env.game.legal_actions()[0]))
    assert info["to_move"] == env.to_move == 1
    assert text == f"The opponent played: take, {move}\n\n{prompt(env.game.view(1))}"
    assert env.step("draw")[0] == prompt(env.game.view(1), rules=False)
    episode(env, 3)
    assert env.returns[env.game.winner] == 1 and sum(env.returns) == 0


def test_bad_replies_are_answered_and_then_forfeit():
    texts, rewards = episode(TextEnv("tower-poker", seat=1), 0, lambda text: "Hm.")
    assert "names no move" in texts[1] == texts[2] and "forfeited" in texts[3] and rewards == [0, 0, -1]
    env = TextEnv("tripeaks", retries=1)
    env.reset(seed=7)
    steps = [env.step(reply) for reply in ("Hm.", "Ac", "Hm.", "Hm.")]
    assert [step[1:3] for step in steps] == [(0, False), (10, False), (0, False), (0, True)]
    assert [(step[4]["move"], step[4]["forfeited"]) for step in steps[1::2]] == [("Ac", False), (None, True)]


def test_a_rollout_that_stops_early_has_lost():
    env = TextEnv("tower-poker", seat=1, variant="tiny")
    env.reset(seed=0)
    assert env.finish() == env.finish() == -1 and env.returns == [1, -1]
    assert {episode(env, seed)[1][-1] - env.finish() for seed in range(5)} == {0}


def test_a_cost_is_what_the_hint_says_and_a_forfeit_costs_the_rest():
    env, game = TextEnv("tripeaks", reward="cost", retries=0), TriPeaks(7)
    env.reset(seed=7)
    best, *_, worst = hint(game.view(), "value")
    assert env.step(worst.name)[1] == pytest.approx(worst.value - best.value, abs=0.01) and worst.value < best.value
    game.play(worst.action)
    advised = hint(game.view(), "value")[0].name
    assert env.step(advised)[1] == 0
    game.play(advised)
    assert env.step("Hm.")[1] == pytest.approx(game.score - hint(game.view(), "value")[0].value, abs=0.01)


def test_in_tower_poker_a_forfeit_costs_more_than_playing_on():
    env = TextEnv("tower-poker", reward="cost", variant="small")
    for seed in range(8):
        played = sum(episode(env, seed)[1])
        env.reset(seed=seed)
        assert env.finish() == -2 < played


def test_a_game_in_progress_can_be_copied_to_branch_a_rollout():
    env = TextEnv("tower-poker", variant="small", seat=0)
    env.reset(seed=0)
    assert copy.deepcopy(env).step("draw") == env.step("draw")


def test_only_the_models_moves_have_costs():
    env = TextEnv("tower-poker", reward="cost", variant="small", seat=1)
    returns = [sum(episode(env, seed)[1]) for seed in range(4)]
    assert env.returns == [0, pytest.approx(returns[-1])] and min(returns) < 0 and max(returns) <= 0


def test_the_adjusted_result_is_the_result_less_the_luck():
    plain, adjusted = TextEnv("tripeaks"), TextEnv("tripeaks", reward="adjusted")
    raw, own = np.transpose([[sum(episode(env, seed)[1]) for env in (plain, adjusted)] for seed in range(12)])
    assert own.std() < 0.7 * raw.std() and abs(own.mean() - raw.mean()) < raw.std()
    env = TextEnv("tower-poker", reward="adjusted", variant="small", opponent=None)
    episode(env, 0)
    games, judge = Games.of([env.game]), Judge("tower-poker")
    # The two differ only in the sample of other deals.
    assert env.returns[0] == pytest.approx(games.returns[0, 0] - 2 * judge.game_luck(games)[0], abs=0.25)
    assert env.returns[0] == -env.returns[1] != games.returns[0, 0]


def test_a_random_move_may_take_the_place_of_a_forfeit():
    env = TextEnv("tower-poker", variant="tiny", retries=0, fallback="random")
    texts, _ = episode(env, 0, lambda text: "Hm.")
    assert env.game.over and all("was played at random" in text for text in texts[1:])


def test_the_bot_is_told_of_each_game_and_may_not_cheat():
    class Keeper(Bot):
        def __init__(self):
            self.playing, self.action = set(), None

        def begin(self, game_ids):
            self.playing |= set(game_ids.tolist())

        def end_games(self, game_ids):
            self.playing -= set(game_ids.tolist())

        def act(self, view):
            assert self.playing == {view.game_id}
            return self.action or view.legal_actions()[0]

    env = TextEnv("tower-poker", opponent=(bot := Keeper()), seat=1, variant="tiny")
    env.reset(seed=0, options={"deck": "Qc Kc Ac Qd Kd Ad"})
    assert "hand: Kc" in prompt(env.game.view())
    episode(env, 1)
    assert not bot.playing
    bot.action = 266
    with pytest.raises(ValueError, match="the opponent's action 266 is illegal"):
        env.reset()


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("tripeaks", {"mode": "wild"}, "unknown tripeaks setting"),
        ("tripeaks", {"reward": "luck"}, "unknown reward"),
        ("tower-poker", {"opponent": None, "seat": 0}, "here there is none"),
        ("tower-poker", {"opponent": "heuristic", "variant": "tiny"}, "needs the full board"),
    ],
)
def test_a_wrong_option_is_named(game, options, cause):
    with pytest.raises(ValueError, match=cause):
        TextEnv(game, **options)
