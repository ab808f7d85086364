"""Arrays of games against single games, and what a batch does with them."""

import itertools
from collections import Counter
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peaktower.agents import load
from peaktower.agents.compiled import RandomBot
from peaktower.envs import Games, IllegalActionError, TowerPoker, TowerPokerBatch, TriPeaks, TriPeaksBatch

RANDOM = RandomBot()
SINGLES = {
    "tripeaks": TriPeaks,
    "all open": partial(TriPeaks, all_open=True),
    **{mode: partial(TowerPoker, mode) for mode in ("classic", "wild", "split")},
    "random": partial(TowerPoker, "random", hand_size=2, full_board=True),
}
BATCHES = {
    "tripeaks": partial(TriPeaksBatch, history=True),
    "self-play": partial(TowerPokerBatch, mode="random", reward="points"),
    "against random": partial(TowerPokerBatch, opponent="random"),
}
each_game = pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])
each_batch = pytest.mark.parametrize("make", BATCHES.values(), ids=BATCHES)


def after(game, moves, count=6, **settings):
    games = Games.deal(game, count, seed=1, **settings)
    for _ in range(moves):
        games.play(RANDOM.act_batch(games.views(), None))
    return games


def contents(games):
    return [game.states.tobytes() for game in games]


def returns_of(game):
    if isinstance(game, TriPeaks):
        return [game.score]
    return {None: [0, 0], 0: [1, -1], 1: [-1, 1]}[game.winner]


def run(batch, steps):
    return [batch.step(batch.ask(RANDOM)) for _ in range(steps)]


@pytest.mark.parametrize("make", SINGLES.values(), ids=SINGLES)
def test_games_follow_single_games_step_for_step(make):
    singles, rng = [make(seed=seed) for seed in range(4)], np.random.default_rng(0)
    games = Games.of(singles)
    while True:
        assert contents(games) == contents(singles)
        assert games.over.tolist() == [game.over for game in singles]
        assert games.to_move.tolist() == [game.to_move for game in singles]
        assert games.returns.tolist() == [returns_of(game) for game in singles]
        assert_array_equal(games.action_mask, [game.action_mask for game in singles])
        for seat in (None, "spectator", *range(games.returns.shape[1])):
            views = [game.view(seat) for game in singles]
            assert list(games.views(seat)) == views
            assert_array_equal(games.observe(seat), [view.observation for view in views])
            assert_array_equal(games.observe(seat, history=True), [view.observe(history=True) for view in views])
        if games.over.all():
            break
        actions = [-7 if game.over else rng.choice(game.legal_actions()) for game in singles]
        games.play(actions)
        for game, action in zip(singles, actions, strict=True):
            if not game.over:
                game.play(action)


@each_game
@pytest.mark.parametrize("rows", [[4, 0, -1], slice(1, None, 2), np.arange(6) % 3 == 0, []], ids=str)
def test_rows_are_copied_out_and_put_back(game, rows):
    games, numbers = after(game, 3), np.arange(6)[rows]
    before, picked = contents(games), games[rows]
    assert contents(picked) == [before[row] for row in numbers]
    assert list(games.views()[rows]) == list(picked.views())
    picked.play_out("random")
    assert contents(games) == before
    games[rows] = picked
    changed = dict(zip(numbers, contents(picked), strict=True))
    assert contents(games) == [changed.get(row, before[row]) for row in range(6)]


@each_game
def test_a_copy_and_a_single_row_are_independent(game):
    games = after(game, 3)
    before, single = contents(games), games[-1]
    games.copy().play_out("random")
    single.undo()
    assert contents(games) == before
    games[:2] = single
    assert contents(games) == contents([single, single]) + before[2:]


def test_rows_that_do_not_fit_are_refused():
    games = after("tripeaks", 0)
    for rows in (6, [0, -7], np.ones(5, bool), (0, 1), True, [[0]]):
        with pytest.raises(IndexError):
            games[rows]
    for others in (games[:2], after("tower-poker", 0, 3), TriPeaks(0, all_open=True), TriPeaks(0).view()):
        with pytest.raises(ValueError, match=r"cannot|must be sampled"):
            games[:3] = others
    for singles in ([], [TriPeaks(0), TowerPoker(seed=0)], [TriPeaks(0), TriPeaks(0, all_open=True)]):
        with pytest.raises(ValueError, match=r"same kind|cannot share"):
            Games.of(singles)


@each_game
def test_a_bad_action_changes_no_game(game):
    games = after(game, 3)
    before, legal = contents(games), games.action_mask.argmax(axis=1)
    with pytest.raises(IllegalActionError, match=r"game 5: action \d+ is illegal"):
        games.play([*legal[:5], games.action_mask[5].argmin()])
    for actions in ([*legal[:5], -1], [*legal[:5], 2**40], legal[:5], legal.astype(float)):
        with pytest.raises(ValueError, match="action"):
            games.play(actions)
    assert contents(games) == before


@pytest.mark.parametrize(
    ("game", "seat", "options"),
    [("tripeaks", 0, {}), *(("tower-poker", seat, {}) for seat in (0, 1, "spectator"))]
    + [("tower-poker", seat, {"belief": np.arange(1, 53)}) for seat in (0, 1)],
)
def test_samples_fit_their_views(game, seat, options):
    views = after(game, 11).views(seat)
    worlds = views.sample(5, seed=0, **options)
    assert list(worlds.views(seat)) == [view for view in views for _ in range(5)]
    assert len(set(contents(worlds))) == 30
    assert contents(worlds) == contents(views.sample(5, seed=0, **options))
    assert contents(worlds) != contents(views.sample(5, seed=1, **options))
    for world in worlds:
        if game == "tripeaks":
            assert sorted(world.deck) == list(range(52))
        else:
            sides = [card for own in range(2) for tower in range(5) for card in world.side(own, tower)]
            cards = [*sides, *world.hands[0], *world.hands[1], world.face_up, *world.hidden_deck]
            assert sorted(cards) == list(range(52))
            assert tuple(map(len, world.hands)) == world.hand_counts
    assert len(views[:0].sample(5, **options)) == 0


def test_a_hand_is_as_likely_as_the_product_of_its_weights():
    views = after("tower-poker", 0, 1, hand_size=2).views()
    cards, belief = views[0].unseen[::13], np.full(52, 1e6)
    belief[views[0].unseen] = 0
    belief[cards] = 1, 2, 3, 6
    worlds = views.sample(6000, seed=0, belief=belief)
    counts = Counter(tuple(world.hands[1]) for world in worlds)
    products = {hand: belief[list(hand)].prod() for hand in itertools.combinations(cards, 2)}
    expected = {hand: product / sum(products.values()) for hand, product in products.items()}
    assert {hand: count / 6000 for hand, count in counts.items()} == pytest.approx(expected, abs=0.02)


def test_each_view_has_its_own_belief_however_uneven():
    views = after("tower-poker", 0, 3, hand_size=7).views()
    hands, belief = [view.unseen[row : row + 7] for row, view in enumerate(views)], np.zeros((3, 52))
    for row, hand in enumerate(hands):
        belief[row, hand] = 1e300, *[1e-300] * 6
    worlds = views.sample(2, seed=0, belief=belief)
    assert [world.hands[1] for world in worlds] == [hand for hand in hands for _ in range(2)]


def test_a_belief_that_cannot_be_used_is_refused():
    games = after("tower-poker", 0)
    for belief in (np.ones(51), np.ones((2, 52)), -np.ones(52), np.full(52, np.nan)):
        with pytest.raises(ValueError, match=r"52 weights|must be finite and not negative"):
            games.views().sample(belief=belief)
    with pytest.raises(ValueError, match="too few unseen cards"):
        games.views().sample(belief=np.arange(52) < 4)
    for views in (games.views("spectator"), after("tripeaks", 0).views()):
        with pytest.raises(ValueError, match="a player's view of tower poker"):
            views.sample(belief=np.ones(52))


@each_game
def test_playing_out_follows_the_seed_or_the_keys(game):
    first, again, other, keyed = (after(game, 3) for _ in range(4))
    assert first.play_out("random", 1).tolist() == [returns_of(each) for each in first]
    assert first.over.all()
    again.play_out("random", 1)
    other.play_out("random", 2)
    assert contents(first) == contents(again) != contents(other)
    some = keyed[[4, 1]]
    keyed.play_out("random", keys=np.arange(6))
    some.play_out("random", keys=[4, 1])
    assert contents(some) == contents(keyed[[4, 1]])


def test_each_seat_is_played_out_by_its_own_bot_from_its_own_view():
    def playing(seat, choose):
        def act(view):
            assert view.seat == seat
            assert set(view.hidden_deck) <= {None}
            return choose(view.legal_actions())

        return load("tower-poker", act)

    games = after("tower-poker", 0, 3)
    singles = list(games)
    games.play_out([playing(0, min), playing(1, max)])
    for game in singles:
        while not game.over:
            game.play((min, max)[game.to_move](game.legal_actions()))
    assert contents(games) == contents(singles)


def test_a_bot_that_plays_illegally_is_named():
    games = after("tripeaks", 0)
    with pytest.raises(IllegalActionError, match="the bot, in game 0"):
        games.play_out(lambda observation, mask: 0)
    assert contents(games) == contents(after("tripeaks", 0))


def test_a_seed_deals_the_first_games_of_a_batch():
    for game, batch in ("tripeaks", TriPeaksBatch(6, seed=1)), ("tower-poker", TowerPokerBatch(6, seed=1)):
        batch.reset()
        assert contents(batch.games()) == contents(after(game, 0))
        batch.games().play_out("random")
        assert not batch.games().over.any()


@each_batch
def test_a_restored_batch_has_the_same_future(make):
    batch = make(5, seed=0)
    batch.reset()
    shown, snapshot = run(batch, 9)[-1], batch.save()
    future = run(batch, 110)
    assert sum(step.done.sum() for step in future) >= 5
    for restored in (batch, make(5, seed=9)):
        step = restored.restore(snapshot)
        assert_array_equal(step.observation, shown.observation)
        assert_array_equal(step.action_mask, shown.action_mask)
        assert not step.rewards.any()
        np.testing.assert_equal(run(restored, 110), future)
    for other in (make(4), make(5, autoreset="disabled")):
        with pytest.raises(ValueError, match="another size, other settings"):
            other.restore(snapshot)


@each_batch
def test_each_row_is_dealt_its_chosen_deck(make):
    decks, batch = np.random.default_rng(0).permuted(np.tile(np.arange(52), (3, 1)), axis=1), make(3, seed=0)
    batch.reset(decks=decks)
    assert_array_equal([game.deck for game in batch.games()], decks)
    batch.reset(mask=np.array([True, False, True]), decks=decks[[2, 0]].tolist())
    assert_array_equal([game.deck for game in batch.games()], decks[::-1])
    before = contents(batch.games())
    for bad, message in (decks[:2], "as many decks"), (np.minimum(decks, [[51], [50], [51]]), "deck 1: "):
        with pytest.raises(ValueError, match=message):
            batch.reset(decks=bad)
    assert contents(batch.games()) == before


def test_games_are_dealt_from_chosen_decks():
    for make in (TriPeaks, TowerPoker):
        singles = [make(seed=seed) for seed in range(3)]
        assert contents(Games.deal(make.name, decks=[game.deck for game in singles])) == contents(singles)


def test_a_batch_goes_on_from_given_games_and_pays_only_what_is_still_to_come():
    games, batch = after("tripeaks", 12), TriPeaksBatch(6, seed=0, autoreset="disabled")
    step = batch.reset(games=games)
    assert_array_equal(step.observation, games.observe())
    assert games.returns.any()
    paid = step.rewards + sum(step.rewards for step in run(batch, 40))
    assert batch.done.all()
    assert_array_equal(paid, batch.games().returns - games.returns)
    for bad, message in [
        (games[:5], "must be 6 Games"),
        (batch.games(), "is over"),
        (after("tripeaks", 0, all_open=True), "all_open=False"),
    ]:
        with pytest.raises(ValueError, match=message):
            batch.reset(games=bad)


def test_a_critic_sees_both_hands_and_the_order_of_the_deck():
    batch = TowerPokerBatch(4, seed=0, history=True)
    batch.reset()
    run(batch, 7)
    for state, game in zip(batch.critic_state(), batch.games(), strict=True):
        assert_array_equal(state[:-52], np.hstack([game.view(seat).observe(history=True) for seat in range(2)]))
        places = {card: place for place, card in enumerate(game.hidden_deck, 1)}
        assert state[-52:].tolist() == [places.get(card, 0) for card in range(52)]


def test_a_critic_sees_tripeaks_with_all_cards_open():
    batch = TriPeaksBatch(4, seed=0)
    batch.reset()
    run(batch, 7)
    for state, game in zip(batch.critic_state(), batch.games(), strict=True):
        opened = TriPeaks(deck=game.deck, all_open=True)
        for action in game.history:
            opened.play(action)
        assert_array_equal(state, opened.view().observation)
        assert game.settings == {"all_open": False}
