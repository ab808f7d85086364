"""The tree search against exact values, and what it promises to an evaluator and to its caller."""

import itertools
from collections import defaultdict

import numpy as np
import pytest

from peaktower.agents import PlayoutEvaluator, TreeSearchBot, ValueEvaluator, load, solve_endgame, tree_search
from peaktower.agents.searches.tree import MAX_NODES
from peaktower.envs import Games, TowerPoker, TriPeaks

each_game = pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])


def indifferent(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


def opinionated(observations, masks):
    """It answers differently for each observation, and in the same way whatever its row."""
    digest = observations.astype(np.int64) @ np.arange(observations.shape[1]) ** 2
    return (digest[:, None] * np.arange(masks.shape[1])) % 7 / 3, digest % 101 / 101


def after(game, moves, count=12, **settings):
    games, bot = Games.deal(game, count, seed=1, **settings), load(game, "random")
    for _ in range(moves):
        games.play(bot.act_batch(games.views(), None))
    return games


def assert_same(found, other, rows=slice(None)):
    for name, array in vars(found).items():
        np.testing.assert_array_equal(array[rows], getattr(other, name), name)


def tower_endgames(turns, mode):
    """After random play, which leaves more choices that matter than good play does."""
    bot = load("tower-poker", "random")
    for seed in range(60):
        game = TowerPoker(mode, seed=seed)
        while not game.over and game.state["height"].sum() < 50 - turns:
            game.play(bot.act(game.view()))
        if not game.over:
            yield game


def tripeaks_endgames(**settings):
    """Positions with a choice, at most two cards in the stock, and at most two face down."""
    bot = load("tripeaks", "greedy")
    for seed in range(80):
        game = TriPeaks(seed, **settings)
        while not game.over:
            face_down = len(game.board) - len(game.face_up_slots)
            if game.stock_left <= 2 and face_down <= 2 and len(game.legal_actions()) > 1:
                yield game
                break
            game.play(bot.act(game.view()))


def every_world(game):
    hidden = np.flatnonzero(game.view().state["deck"] < 0)
    deck = np.array(game.deck)
    for cards in itertools.permutations(deck[hidden]):
        deck[hidden] = cards
        world = TriPeaks(deck=deck.tolist(), **game.settings)
        for action in game.history:
            world.play(action)
        yield world


def expectimax(worlds):
    """The points to come after each action, for a player who cannot tell these worlds apart."""
    values = {}
    for action in worlds[0].legal_actions():
        alike = defaultdict(list)
        for world in worlds:
            (later := world.clone()).play(action)
            alike[later.view()].append(later)
        totals = [
            len(group) * (view.score + max(expectimax(group).values(), default=0)) for view, group in alike.items()
        ]
        values[action] = sum(totals) / len(worlds) - worlds[0].score
    return values


@pytest.mark.parametrize(("mode", "turns"), [("classic", 1), ("wild", 2), ("classic", 3), ("split", 4)])
def test_it_finds_the_exact_result_of_a_tower_poker_endgame(mode, turns):
    games = list(tower_endgames(turns, mode))
    found, mattered = tree_search(Games.of(games).views(), indifferent, 20_000, contenders=45, gumbel_scale=0), 0
    for row, game in enumerate(games):
        exact = {action: 2 * result - 1 for action, result in solve_endgame(game).items()}
        assert exact[found.actions[row]] == max(exact.values())
        # A value is a mean over all visits, the early and exploring ones included.
        assert found.values[row] == pytest.approx(max(exact.values()), abs=0.15 if turns > 1 else 0.001)
        mattered += len(set(exact.values())) > 1
    assert mattered >= 4


def test_it_finds_the_expected_points_of_a_tripeaks_endgame():
    """A search that saw the hidden cards would expect more."""
    games = list(tripeaks_endgames())
    found = tree_search(Games.of(games).views(), indifferent, 50_000, gumbel_scale=0)
    assert len(games) >= 10
    for row, game in enumerate(games):
        exact = expectimax(list(every_world(game)))
        assert exact[found.actions[row]] == pytest.approx(max(exact.values()))
        assert found.values[row] == pytest.approx(max(exact.values()), rel=0.02)


def test_it_finds_the_exact_points_of_an_open_tripeaks_endgame():
    """Below the root, a move whose first visits went badly may never be tried again, so an unguided value can lag."""

    def truthful(games):
        logits = np.full(games.action_mask.shape, -np.inf)
        for row, game in enumerate(games):
            values = expectimax([game])
            logits[row, list(values)] = list(values.values())
        return logits, logits.max(axis=1)

    games = list(tripeaks_endgames(all_open=True))
    views, exact = Games.of(games).views(), [expectimax([game]) for game in games]
    best = np.array([max(values.values()) for values in exact])
    unguided, guided = (tree_search(views, evaluate, 4000, gumbel_scale=0) for evaluate in (indifferent, truthful))
    for found in (unguided, guided):
        assert [values[action] for values, action in zip(exact, found.actions, strict=True)] == best.tolist()
        assert (found.values <= best + 0.01).all()
    np.testing.assert_allclose(guided.values, best, rtol=1e-4)


@each_game
def test_the_result_is_the_same_when_the_hidden_cards_are_reshuffled(game):
    games = after(game, 9)
    twins = games.views().sample(seed=5)
    assert (games.states["deck"][:, -10:] != twins.states["deck"][:, -10:]).any(axis=1).all()
    for evaluate in (opinionated, PlayoutEvaluator(game)):
        assert_same(tree_search(games.views(), evaluate, 16), tree_search(twins.views(), evaluate, 16))


@each_game
@pytest.mark.parametrize("simulations", [1, 5, 64])
def test_weights_and_visits_are_shared_among_the_legal_moves(game, simulations):
    views = after(game, 7).views()
    found, legal = tree_search(views, opinionated, simulations), views.action_mask == 1
    np.testing.assert_allclose(found.weights.sum(axis=1), 1, atol=1e-5)
    assert (found.weights >= 0).all()
    assert not found.weights[~legal].any()
    assert not found.visits[~legal].any()
    assert (found.visits.sum(axis=1) == simulations).all()
    assert (found.visits[np.arange(len(views)), found.actions] == found.visits.max(axis=1)).all()
    np.testing.assert_array_equal(np.isfinite(found.action_values), legal)


def test_sequential_halving_keeps_the_moves_with_the_highest_logits():
    def rising(observations, masks):
        return np.broadcast_to(np.arange(masks.shape[1]), masks.shape), np.zeros(len(masks))

    views = after("tower-poker", 1, 1).views()
    found, legal = tree_search(views, rising, 16, contenders=4, gumbel_scale=0), views[0].legal_actions()
    assert found.visits[0, legal[-5:]].tolist() == [0, 2, 2, 6, 6]
    assert found.actions[0] == legal[-1]


def test_gumbel_noise_draws_a_move_from_the_prior():
    def three_to_one(observations, masks):
        return np.log(np.where(np.arange(masks.shape[1]), 1, 3)) * masks, np.zeros(len(masks))

    views = after("tower-poker", 0, 1).views()[np.zeros(4000, int)]
    assert (tree_search(views, three_to_one, 2).actions == 0).mean() == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("moves", range(4))
def test_a_value_changes_sign_with_the_seat_and_not_with_each_move(moves):
    """A turn of tower poker is a draw and then a placement."""

    def first_seat_leads(views):
        return np.zeros(views.action_mask.shape), np.where(views.states["to_move"], -0.5, 0.5)

    views = after("tower-poker", moves).views()
    found = tree_search(views, first_seat_leads, 100)
    np.testing.assert_allclose(found.action_values[views.action_mask == 1], 0.5 if moves < 2 else -0.5, atol=1e-5)


def test_one_visit_to_a_move_finds_its_points_without_those_earned_before():
    games = after("tripeaks", 8, 40)
    games = games[games.action_mask.sum(axis=1) == 2]
    found = tree_search(games.views(), indifferent, 2)
    assert games.returns.any()
    for row, action in zip(*games.action_mask.nonzero(), strict=True):
        (later := games[row]).play(action)
        assert found.action_values[row, action] == later.score - games[row].score


def test_points_on_the_way_are_added_to_the_value_of_the_leaf():
    def up_to_1000(games):
        return np.zeros(games.action_mask.shape), 1000 - games.returns

    games = after("tripeaks", 8)
    np.testing.assert_allclose(tree_search(games.views(), up_to_1000, 20).values, 1000 - games.returns[:, 0], rtol=1e-5)


@each_game
def test_the_evaluator_is_called_once_a_round_beginning_with_the_roots(game):
    calls, views = [], after(game, 5).views()

    def spy(observations, masks):
        calls.append((observations, masks))
        return indifferent(observations, masks)

    tree_search(views, spy, 20, history=True)
    assert 1 < len(calls) <= 21
    np.testing.assert_array_equal(calls[0][0], views.observe(history=True))
    np.testing.assert_array_equal(calls[0][1], views.action_mask)
    assert all(0 < len(masks) <= len(views) and masks.any(axis=1).all() for _, masks in calls)


@each_game
def test_with_keys_a_root_does_not_depend_on_its_row(game):
    views, keys, rows = after(game, 7).views(), np.arange(12) - 5, [9, 2, 2, 0]
    for evaluate in (opinionated, PlayoutEvaluator(game)):
        found = tree_search(views, evaluate, 16, keys=keys)
        assert_same(found, tree_search(views[rows], evaluate, 16, keys=keys[rows], seed=3), rows)
    first, again, other = (tree_search(views, opinionated, 16, seed=seed) for seed in (1, 1, 2))
    assert_same(first, again)
    assert (first.values != other.values).any()


def test_a_view_with_no_move_gets_a_blank_answer():
    games = after("tower-poker", 1, 3)
    games[0] = after("tower-poker", 2, 1)
    games[1] = after("tower-poker", 100, 1)
    found = tree_search(games.views(0), opinionated, 8, keys=[1, 2, 3])
    assert not any(array[:2].any() for array in (found.actions, found.weights, found.values, found.visits))
    assert np.isnan(found.action_values[:2]).all()
    assert_same(found, tree_search(games.views(0)[2:], opinionated, 8, keys=[3]), slice(2, 3))
    assert len(tree_search(games.views()[:0], opinionated).actions) == 0


def test_a_belief_settles_the_hands_that_the_search_meets():
    games = after("tower-poker", 1, 3)
    believed = [game.view().unseen[:5] for game in games]
    belief, met = np.array([np.isin(np.arange(52), cards) for cards in believed]), []

    def spy(games):
        met.append([game.hands[1] for game in games])
        return np.zeros(games.action_mask.shape), np.zeros(len(games))

    tree_search(games.views(), spy, 8, belief=belief)
    assert met == [believed] * 9


def test_a_search_that_is_too_large_is_refused_at_once():
    views = after("tripeaks", 0, 2).views()
    with pytest.raises(ValueError, match="at most 2,000,000 roots times simulations"):
        tree_search(views, lambda observations, masks: pytest.fail("it began"), MAX_NODES // 2 + 1)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda logits, values: logits, "logits and values, not a ndarray"),
        (lambda logits, values: None, "logits and values, not a NoneType"),
        (lambda logits, values: (values, logits), r"logits of shape \(3, 29\) and values of shape \(3,\)"),
        (lambda logits, values: (logits[:, 1:], values), r"not \(3, 28\) and \(3,\)"),
        (lambda logits, values: (logits, values[1:]), r"not \(3, 29\) and \(2,\)"),
        (lambda logits, values: (logits, values + np.array([0, np.nan, 0])), "row 1 are not finite"),
        (lambda logits, values: (logits, values + np.inf), "row 0 are not finite"),
        (lambda logits, values: (logits + np.nan, values), "row 0 are not finite"),
        (lambda logits, values: (logits - np.inf, values), "row 0 are not finite"),
    ],
)
def test_a_bad_answer_from_the_evaluator_is_named(answer, message):
    with pytest.raises(ValueError, match=message):
        tree_search(after("tripeaks", 0, 3).views(), lambda *leaves: answer(*indifferent(*leaves)))


@pytest.mark.parametrize("blank", [-np.inf, np.nan, 1e9])
def test_the_logits_of_illegal_moves_are_ignored(blank):
    def masked(observations, masks):
        logits, values = opinionated(observations, masks)
        return np.where(masks, logits, blank), values

    views = after("tripeaks", 3).views()
    assert_same(tree_search(views, opinionated, 8), tree_search(views, masked, 8))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"simulations": 0}, "simulations"),
        ({"contenders": 0}, "contenders"),
        ({"gumbel_scale": -1}, "gumbel_scale"),
        ({"gumbel_scale": None}, "gumbel_scale"),
        ({"value_scale": np.nan}, "value_scale"),
        ({"value_range": 0}, "value_range"),
        ({"keys": [1]}, "as many whole numbers as keys"),
        ({"belief": np.ones(52)}, "view of tower poker"),
        ({"evaluate": "value"}, "an evaluator is a function"),
        ({"evaluate": PlayoutEvaluator("tripeaks"), "history": True}, "history would have no effect"),
        ({"views": TriPeaks(0).view()}, "many views"),
    ],
)
def test_a_bad_argument_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tree_search(**{"views": after("tripeaks", 0, 2).views(), "evaluate": indifferent} | options)


@each_game
def test_the_bot_plays_what_the_search_finds_however_it_shares_out_the_roots(game, monkeypatch):
    monkeypatch.setattr("peaktower.agents.searches.tree._NODES_AT_A_TIME", 40)
    views, keys, bot = after(game, 7).views(), np.arange(12), TreeSearchBot(game, opinionated, simulations=8)
    found = tree_search(views, opinionated, 8, keys=keys, gumbel_scale=0)
    assert_same(found, bot.search(views, keys))
    np.testing.assert_array_equal(bot.act_batch(views, keys), found.actions)
    np.testing.assert_array_equal(bot.action_values(views, keys), found.action_values)


def test_with_random_playouts_the_score_rises_with_the_simulations():
    bots = (TreeSearchBot("tripeaks", "random", simulations=simulations) for simulations in (1, 4, 32))
    one, few, many = (Games.deal("tripeaks", 60, seed=0).play_out(bot).mean() for bot in bots)
    assert few > 1.2 * one and many > 1.2 * few


def test_one_seed_explores_otherwise_in_other_positions():
    games = Games.deal("tower-poker", 20, seed=0)
    games.play(np.zeros(20, int))
    firsts = [games.views()[[row]] for row in range(20)]
    chosen = [(views.action_mask[0], tree_search(views, indifferent, 1).actions[0]) for views in firsts]
    assert len({int(mask[:action].sum()) for mask, action in chosen}) > 5


@each_game
def test_the_value_evaluator_prefers_the_move_of_the_value_bot(game):
    views, evaluate = after(game, 7).views(), ValueEvaluator(game)
    logits, values = evaluate(views)
    chosen = load(game, "value").act_batch(views, np.arange(12))
    np.testing.assert_array_equal(logits[np.arange(12), chosen], np.where(views.action_mask, logits, -np.inf).max(1))
    assert (values > 0).all() if game == "tripeaks" else (abs(values) <= 1).all()
    assert isinstance(TreeSearchBot(game).evaluate, ValueEvaluator)
    with pytest.raises(ValueError, match="greedy has no learned values"):
        ValueEvaluator(game, "greedy")
