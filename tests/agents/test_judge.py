import itertools
from collections import Counter

import numpy as np
import pytest

from peaktower.agents import Judge, hint, load
from peaktower.agents.judging.outcomes import moves_of
from peaktower.agents.review import assess
from peaktower.envs import Bot, Games, TowerPoker, TriPeaks
from peaktower.envs.records import Record
from peaktower.evaluators import CARD_NAMES

GAMES = ["tripeaks", "tower-poker"]


def nonsense(games):
    """A bad judge: it even looks at the order of the hidden cards."""
    return np.zeros(games.action_mask.shape), np.sin(games.states["deck"] @ np.arange(52.0))


def by_cards(observations, masks):
    return np.zeros(masks.shape), np.sin(observations @ np.arange(observations.shape[1]))


def played(game, bot, count, **settings):
    games = Games.deal(game, count, seed=3, **settings)
    games.play_out(bot)
    return games


def with_cards(game, places, cards):
    """The same position, had those cards lain in those places."""
    deck = list(game.deck)
    for place, card in zip(places, cards, strict=True):
        other = deck.index(card)
        deck[place], deck[other] = deck[other], deck[place]
    again = type(game)(**game.deal | {"deck": deck}, **game.settings)
    for action in game.history:
        again.play(action)
    return again


def test_tripeaks_luck_is_the_surprise_over_every_card_that_could_have_shown():
    before, actions, _ = moves_of(played("tripeaks", "greedy", 1))
    luck, bot, shown_counts = Judge("tripeaks").luck(before, actions), load("tripeaks", "value"), Counter()
    for row in range(12, len(actions), 2):
        game, action = before[row], int(actions[row])
        (after := game.clone()).play(action)
        hidden, still = (np.flatnonzero(each.view().state["deck"] < 0) for each in (game, after))
        shown = sorted(set(hidden) - set(still))
        shown_counts[len(shown)] += 1
        cards = itertools.permutations([game.deck[place] for place in hidden], len(shown))
        others = Games.of([game, *(with_cards(game, shown, each) for each in cards)])
        others.play(np.full(len(others), action))
        values = np.where(others.over, others.returns[:, 0], np.fmax.reduce(bot.action_values(others.views()), axis=1))
        assert luck[row] == pytest.approx(values[0] - values[1:].mean(), abs=0.01)
    assert shown_counts.keys() == {0, 1, 2}


@pytest.mark.parametrize("mode", ["classic", "split"])
def test_tower_pokers_luck_cancels_over_the_cards_that_could_have_come(mode):
    before, actions, _ = moves_of(played("tower-poker", "value", 1, mode=mode, full_board=True))
    judge, left, spreads = Judge("tower-poker"), before.states["hidden_left"], []
    for row in np.flatnonzero(np.isin(left, (1, 2, 3, 6, 9, 11, 12, 14)) & (actions < 2)):
        game, top = before[row], 52 - int(left[row])
        others = Games.of([with_cards(game, [top], [card]) for card in game.deck[top:]])
        for action in (0, 1):
            luck = judge.luck(others, np.full(len(others), action))
            assert luck.sum() == pytest.approx(0, abs=1e-5)
            spreads.append(np.ptp(luck))
    assert max(spreads) > 0.05
    assert not judge.luck(before[actions > 1], actions[actions > 1]).any()


@pytest.mark.parametrize("evaluate", [None, nonsense, by_cards, "greedy"], ids=["shipped", "peeking", "plain", "bot"])
def test_over_all_the_decks_of_a_variant_each_kind_of_luck_adds_up_to_zero(evaluate):
    decks = np.array(list(itertools.permutations(TowerPoker(variant="tiny").deck)))
    games = Games.deal("tower-poker", decks=decks, seed=0, variant="tiny")
    games.play_out("random", keys=np.full(len(games), 5))
    before, actions, _ = moves_of(games)
    luck = Judge("tower-poker", evaluate=evaluate).luck(before, actions)
    kinds = [luck[(before.states["moves"] == move) & (actions == kind)] for move in (0, 2) for kind in (0, 1)]
    assert luck.std() > 0.001
    assert [each.sum() for each in kinds] == pytest.approx([0] * 4, abs=1e-4)


@pytest.mark.parametrize("game", GAMES)
def test_the_luck_of_a_deal_has_a_mean_of_zero(game):
    luck = Judge(game).deal_luck(Games.deal(game, 300, seed=0))
    assert abs(luck.mean()) < 3 * luck.std() / np.sqrt(len(luck)) and luck.std() > 0.01


@pytest.mark.parametrize("game", GAMES)
def test_a_judges_own_moves_cost_nothing_and_others_what_its_hints_say(game):
    judge, (before, actions, _) = Judge(game), moves_of(played(game, "value", 4))
    own = judge.costs(before.views(), actions)
    assert not own.cost.any() and np.array_equal(own.best, actions)
    before, actions, _ = moves_of(played(game, "random", 1))
    for adviser in ("value", "heuristic"):
        costs = Judge(game, adviser).costs(before.views()[::5], actions[::5])
        for view, action, value, cost, best in zip(before.views()[::5], actions[::5], *costs, strict=True):
            first, *_ = advice = hint(view, adviser)
            if not first.exact:
                assert (first.action, first.value) == (best, pytest.approx(value))
                assert cost == pytest.approx(
                    value - next(one.value for one in advice if one.action == action), abs=1e-3
                )
        assert costs.cost.max() > 0


def test_a_variant_is_judged_by_a_bot_that_plays_it():
    before, actions, _ = moves_of(played("tower-poker", "random", 3, variant="tiny"))
    costs = Judge("tower-poker", "cards").costs(before.views(), actions)
    assert costs.cost.min() == 0 < costs.cost.max() and 0 <= costs.value.min() <= costs.value.max() <= 1
    for bot in ("value", "greedy"):
        with pytest.raises(ValueError, match=f"{bot} has no values of its own in a variant.*choose cards"):
            Judge("tower-poker", bot).costs(before.views(), actions)


def test_bad_arguments_are_refused():
    judge, games = Judge("tower-poker"), Games.deal("tower-poker", 2, seed=0)
    for actions in ([0, 2], [0, -267], [0, 267]):
        with pytest.raises(ValueError, match="not legal in row 1"):
            judge.luck(games, actions)
        with pytest.raises(ValueError, match="not legal in row 1"):
            judge.costs(games.views(), actions)
    with pytest.raises(ValueError, match="luck needs `Games` of tower-poker"):
        judge.game_luck(Games.of([TriPeaks(seed=0)]))
    games.play([1, 1])
    with pytest.raises(ValueError, match="played from their deals"):
        judge.game_luck(games.views().sample(seed=0))
    with pytest.raises(ValueError, match="not all finite"):
        Judge("tripeaks", evaluate=lambda views: (views.action_mask, np.full(len(views), np.nan))).deal_luck(
            Games.deal("tripeaks", 1, seed=0)
        )


def test_the_network_that_sees_both_hands_is_no_bot():
    with pytest.raises(ValueError, match="judge-v1"):
        load("tower-poker", "judge-v1")


class Taker(Bot):
    """It takes and places the face-up card, and so never shows its own."""

    def act(self, view):
        known = (
            [action for action in view.legal_actions() if view.state["known"][1] >> (action - 2) // 5 & 1]
            if view.placing
            else [1]
        )
        return known[0]


def test_an_account_depends_on_no_card_that_its_seat_did_not_see():
    def account(deck):
        game = TowerPoker(deck=deck)
        while len(game.history) < 16:
            game.play(Taker().act(game.view()) if game.to_move else game.legal_actions()[0])
        return assess(Record.of(game), seat=0, adviser="value").accounts

    deck = list(TowerPoker(seed=4).deck)
    [own] = account(deck).values()
    assert account([*deck[:5], *deck[47:], *deck[10:30], *deck[46:29:-1], *deck[5:10]]) == {0: own}
    assert list(own.values) == [1, 2, 5, 6, 9, 10, 13, 14] and own.luck and own.cost > 0
    assert f"{abs(round(100 * own.luck))} percentage point" in own.summary()


@pytest.mark.parametrize("seat", [0, 1])
def test_an_open_hands_account_does_not_depend_on_the_closed_hand(seat):
    def account(deck):
        game = TowerPoker(deck=deck, open_hands=seat)
        if seat:
            game.play("take")
            game.play(f"{CARD_NAMES[deck[10]]}>1")
        game.play("draw")
        return assess(Record.of(game), seat=seat, adviser="value").accounts[seat]

    deck, closed = np.array(TowerPoker(seed=1).deck), np.arange(5) + 5 * (1 - seat)
    other = deck.copy()
    other[closed], other[35:40] = deck[35:40], deck[closed]
    assert account(deck) == account(other) and account(deck).luck


def test_a_tripeaks_account_ends_on_the_score_and_nearly_explains_it():
    games = played("tripeaks", "heuristic", 12)
    accounts = [assess(Record.of(game), adviser="value").accounts[0] for game in games]
    assert [list(account.values.values())[-1] for account in accounts] == games.returns[:, 0].tolist()
    explained = [account.luck - account.cost for account in accounts]
    assert np.corrcoef(explained, games.returns[:, 0])[0, 1] > 0.9
