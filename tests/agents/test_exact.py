"""Exact best responses and equilibria, and which bots play the variants."""

from types import SimpleNamespace

import numpy as np
import pytest

from peaktower.agents import best_response, hint, load, solve_endgame, solve_equilibrium
from peaktower.agents.compiled import RandomBot
from peaktower.agents.exact import tree
from peaktower.agents.exact.tree import GameTree, TooLargeError, estimated_endings
from peaktower.arena import exploitability, match, measure
from peaktower.envs import Bot, Games, PolicyBot, TowerPoker, TowerPokerBatch
from peaktower.envs.typed import parse_view

GAME = "tower-poker"
SMALL_GAMES = [
    {"variant": "tiny"},
    {"variant": "tiny", "open_hands": "second"},
    {"towers": 1, "side_size": 2, "ranks": 2, "suits": 3, "hand_size": 2, "mode": "split"},
    {"towers": 2, "side_size": 1, "ranks": 2, "suits": 3, "hand_size": 2},
    {"towers": 2, "side_size": 1, "ranks": 5, "suits": 1, "hand_size": 1, "mode": "wild"},
    {"towers": 3, "side_size": 1, "ranks": 3, "suits": 2, "hand_size": 2, "full_board": True},
]


def test_tiny_has_the_figures_of_an_independent_solver():
    assert GameTree(symmetric=False, variant="tiny").endings == 92_160 == round(estimated_endings(variant="tiny"))
    assert exploitability("random", variant="tiny") == pytest.approx(0.718403, abs=1e-6)
    solved = solve_equilibrium(towers=1, side_size=2, ranks=3, suits=2, hand_size=1)
    assert solved.exploitability <= 0.001 and solved.value == pytest.approx(0.4, abs=solved.exploitability)
    assert solve_equilibrium(variant="tiny", tolerance=1e-7).value == pytest.approx(0.4, abs=1e-7)


@pytest.mark.parametrize("settings", SMALL_GAMES)
@pytest.mark.parametrize("iterations", [2, 1000])
def test_what_is_solved_with_symmetries_holds_against_a_response_without_them(settings, iterations):
    solved = solve_equilibrium(iterations=iterations, **settings)
    assert exploitability(solved.bot, **settings) == pytest.approx(solved.exploitability, abs=1e-6)
    assert solved.exploitability <= 0.001 or solved.curve[-1].iterations == iterations == 2


@pytest.mark.parametrize("settings", SMALL_GAMES[1:4])
def test_each_information_state_of_the_tree_is_a_view_of_its_own(settings):
    whole = GameTree(symmetric=False, **settings)
    views = whole.views(np.arange(len(whole.infostates)))
    assert len(set(views.digests.tolist())) == len(views)
    assert (views.action_mask.sum(axis=1) == whole.infostates["count"]).all()
    games = Games.deal(GAME, 200, seed=0, **settings)
    while not games.over.all():
        met = games.views()[games.action_mask.sum(axis=1) > 1]
        assert np.isin(met.digests, views.digests).all()
        games.play(load(GAME, "random").act_batch(games.views(), np.random.default_rng(0).integers(1 << 62, size=200)))


def test_the_tree_grows_past_an_estimate_that_was_too_low(monkeypatch):
    monkeypatch.setattr(tree, "estimated_endings", lambda **settings: 100)
    assert exploitability("random", variant="tiny") == pytest.approx(0.718403, abs=1e-6)


@pytest.mark.manual
def test_a_best_response_wins_in_matches_what_it_promises():
    found = best_response("greedy", variant="tiny")
    score = measure(GAME, found.bot, "greedy", deals=100_000, variant="tiny")
    assert score.value == pytest.approx(0.5 + found.exploitability / 2, abs=0.003)  # four standard errors


def test_a_bot_need_not_respect_the_symmetries():
    """It shows the suit of its hidden card by its choice of draw, which a response can use."""

    def signalling(observations, masks, tell):
        policy = masks / masks.sum(axis=1, keepdims=True)
        has_choice, holds_clubs = masks[:, 0] == 1, observations[:, :13].any(axis=1)
        policy[has_choice, :2] = np.eye(2)[holds_clubs[has_choice].astype(int)] if tell else 0.5
        return policy

    plain, telling = (load(GAME, lambda o, m, tell=tell: signalling(o, m, tell), policy=True) for tell in (False, True))
    assert exploitability(plain, variant="tiny") == pytest.approx(0.718403, abs=1e-6)
    assert exploitability(telling, variant="tiny") > 0.73


def test_a_bot_that_hides_its_chances_or_keeps_memory_gets_no_exact_figure():
    class Remembering(Bot):
        def begin(self, game_ids):
            self.seen = []

        def act(self, view):
            return view.legal_actions()[0]

    with pytest.raises(ValueError, match="does not state its chances"):
        exploitability(lambda observation, mask, rng: rng.choice(mask.nonzero()[0]), variant="tiny")
    with pytest.raises(ValueError, match="keeps memory"):
        exploitability(Remembering(), variant="tiny")
    with pytest.raises(ValueError, match="keeps memory"):
        exploitability(SimpleNamespace(act=Remembering().act, begin=print), variant="tiny")
    assert 0.4 < exploitability(lambda observation, mask: mask.argmax(), variant="tiny") <= 1


@pytest.mark.parametrize(
    "chances", [lambda m: m * 0.1, lambda m: m * np.nan, lambda m: m * 0 + 1 / 267, lambda m: m[:, :2]]
)
def test_chances_that_are_no_distribution_are_refused(chances):
    bot = load(GAME, lambda observations, masks: chances(masks), policy=True)
    with pytest.raises(ValueError, match="must be"):
        exploitability(bot, variant="tiny")
    with pytest.raises(ValueError, match="must be"):
        bot.act(TowerPoker(seed=0).view())


class First(RandomBot):
    def act_batch(self, views, keys):
        return views.action_mask.argmax(axis=1)


class Likeliest(PolicyBot):
    def policy(self, views, keys=None):
        return load(GAME, "nash").policy(views)

    def act_batch(self, views, keys):
        return self.policy(views).argmax(axis=1)


def test_a_bot_must_play_by_the_chances_that_it_states():
    rng = np.random.default_rng(0)

    def noisy(observations, masks):
        weights = masks * rng.uniform(1, 1.1, masks.shape)
        return weights / weights.sum(axis=1, keepdims=True)

    def rarely_random(observation, mask):
        return rng.choice(mask.nonzero()[0]) if rng.random() < 0.005 else mask.argmax()

    for bot in (First(), Likeliest(), load(GAME, noisy, policy=True), rarely_random):
        with pytest.raises(ValueError, match="no exact figure"):
            exploitability(bot, towers=1, side_size=1, ranks=4, suits=1, hand_size=1)


def test_a_subclass_that_overrides_only_act_is_played_through_it():
    class FirstDraw(RandomBot):
        def act(self, view):
            return super().act(view) if view.placing else view.legal_actions()[0]

    games = Games.deal(GAME, 20, seed=0, variant="tiny")
    games.play_out(FirstDraw())
    batch = TowerPokerBatch(20, seed=0, opponent=FirstDraw(), seat=1)
    batch.reset()
    assert {game.history[0] for game in (*games, *batch.games())} == {0}


def test_the_tree_search_plays_a_full_game_the_same_beside_a_variant():
    games = [TowerPoker(seed=0, variant="tiny"), *(TowerPoker(seed=seed) for seed in range(4))]
    bot, views, keys = load(GAME, "tree-search@simulations=4"), Games.of(games).views(), np.arange(5)
    apart = [bot.action_values(views[rows], keys[rows]) for rows in (slice(1), slice(1, None))]
    assert np.array_equal(bot.action_values(views, keys), np.vstack(apart), equal_nan=True)


def test_a_policy_bot_draws_its_moves_from_its_policy():
    class Taker(PolicyBot):
        def policy(self, views, keys=None):
            return np.pad([[0.2, 0.8]] * len(views), ((0, 0), (0, 265)))

    views = Games.deal(GAME, 4000, seed=0).views()
    assert Taker().act_batch(views, np.arange(4000)).mean() == pytest.approx(0.8, abs=0.02)


def test_a_game_that_is_too_large_is_refused_with_its_size():
    for call in (lambda: exploitability("random"), solve_equilibrium):
        with pytest.raises(TooLargeError, match=r"about \d\.\de\+\d\d+ endings.* the limit is 6e\+07"):
            call()


@pytest.mark.manual
def test_small_has_over_a_million_information_states():
    assert len(GameTree(symmetric=False, variant="small").infostates) > 1_000_000


def test_nash_is_a_bot_in_matches_and_hardly_exploitable():
    assert exploitability("nash", variant="tiny") < 1.01e-4
    assert match(GAME, "nash", "greedy", variant="tiny", deals=2000, workers=0).mean.low > 0.5


def test_a_table_is_saved_and_plays_only_its_own_game(tmp_path):
    solved = solve_equilibrium(variant="tiny")
    solved.bot.save(tmp_path / "solved")
    assert exploitability(tmp_path / "solved", variant="tiny") == pytest.approx(solved.exploitability, abs=1e-6)
    with pytest.raises(ValueError, match="already holds files"):
        solved.bot.save(tmp_path / "solved")
    with pytest.raises(
        ValueError, match="is for the tiny variant in classic mode, so it cannot play the tiny variant in wild"
    ):
        solved.bot.act(TowerPoker("wild", variant="tiny").view())
    with pytest.raises(ValueError, match="typed without them"):
        solved.bot.act(parse_view(GAME, "variant: tiny; hand: Qc; face up: Ac; tower 1: | Kc"))
    assert solved.bot.act(parse_view(GAME, "variant: tiny; hand: Qc; face up: Ac")) in (0, 1)


@pytest.mark.parametrize("name", ["heuristic", "search", "ppo", "value", "best", "tree-search@evaluate=value"])
def test_a_bot_of_the_full_game_says_that_it_cannot_play_a_variant(name):
    for play in (
        lambda: load(GAME, name).act(TowerPoker(towers=4).view()),
        lambda: TowerPokerBatch(2, side_size=4, opponent=name),
        lambda: match(GAME, name, "random", variant="tiny", workers=0),
        lambda: exploitability(name, variant="tiny"),
    ):
        with pytest.raises(ValueError, match="needs the full board and deck"):
            play()
    view = TowerPoker(seed=0, open_hands="both", hand_size=3).view()
    assert load(GAME, name).act(view) in (0, 1)


def test_hints_and_the_endgame_solver_refuse_a_variant_and_nash_the_full_game():
    game = TowerPoker(variant="tiny")
    for call in (lambda: hint(game.view()), lambda: hint(game.view(), adviser="greedy"), lambda: solve_endgame(game)):
        with pytest.raises(ValueError, match="needs the full board and deck"):
            call()
    with pytest.raises(ValueError, match=r"nash: this bot plays only variants that it can solve"):
        match(GAME, "nash", "random", workers=0)


@pytest.mark.parametrize("settings", [*SMALL_GAMES[:3], {"towers": 4, "side_size": 3, "ranks": 9, "mode": "random"}])
def test_greedy_and_the_tree_search_beat_random_in_any_variant(settings):
    for name in ("greedy", "tree-search@simulations=16"):
        assert measure(GAME, name, "random", deals=150, **settings).low > 0.5
