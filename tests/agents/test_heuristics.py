import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.tower_poker import heuristic as tower_poker
from peaktower.agents.tower_poker.heuristic.odds import OUTLOOK, SUPPLY, fill_outlook
from peaktower.agents.tower_poker.masks import FULL_HOUSE, QUADS
from peaktower.agents.tripeaks import heuristic as tripeaks
from peaktower.agents.tripeaks.heuristic import Tips, TipsBot
from peaktower.arena import measure
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.evaluators import evaluate, parse_cards
from peaktower.evaluators.cards import mask_of


@pytest.mark.parametrize(
    ("script", "new_game"),
    [(tripeaks, TriPeaks), (tower_poker, lambda seed: TowerPoker("random", seed=seed, hand_size=1 + seed % 7))],
)
def test_a_script_plays_a_full_game_as_it_plays_the_view(script, new_game):
    for seed in range(20):
        game = new_game(seed)
        while not game.over:
            action = script.choose(game.state, seed)
            assert action == script.choose(game.view().state, seed)
            game.play(action)


def test_the_tripeaks_script_is_far_ahead_of_greedy():
    assert measure("tripeaks", "heuristic", deals=5000).low > 920


@pytest.mark.parametrize("mode", ["classic", "wild", "split"])
def test_the_tower_poker_script_is_far_ahead_of_greedy(mode):
    assert measure("tower-poker", "heuristic", "greedy", deals=300, mode=mode).low > 0.85


def only(**weights):
    return TipsBot(**dict.fromkeys(Tips._fields, 0) | weights)


def test_the_default_tips_are_the_heuristic():
    assert measure("tripeaks", TipsBot(), deals=200) == measure("tripeaks", "heuristic", deals=200)


def test_the_chain_tip_starts_the_longest_chain():
    # On the open 5c, the 4c leads on to the 3c and the 2c, and the 6c to nothing.
    face_up = parse_cards("6c 4c 3c 2c 9c 9d 9h Jc Jd Jh 5c")
    rest = [card for card in range(52) if card not in face_up]
    game = TriPeaks(deck=rest[:18] + face_up + rest[18:])
    assert game.action_name(only(chain=1).act(game.view())) == "4c"
    assert game.action_name(only(stock=-1).act(game.view())) == "draw"


def test_without_tips_it_plays_as_random_does_and_saving_the_stock_makes_it_greedy():
    for bot, yardstick in ((only(), "random"), (only(stock=1), "greedy")):
        ours, theirs = measure("tripeaks", bot, deals=4000), measure("tripeaks", yardstick, deals=4000)
        assert ours.low < theirs.high and theirs.low < ours.high


@pytest.mark.parametrize(
    ("weights", "cause"),
    [({"chains": 1}, "unknown tip 'chains'"), ({"chain": np.nan}, "finite"), ({"chain": "1"}, "finite")],
)
def test_a_bad_tip_is_refused(weights, cause):
    with pytest.raises(ValueError, match=cause):
        TipsBot(**weights)


def outlook_of(side, held):
    """The categories that a side can reach from the held cards alone."""
    supply, outlook = np.zeros(1, SUPPLY)[0], np.zeros(1, OUTLOOK)[0]
    supply["held"] = mask_of(parse_cards(held))
    supply["rank_holds"] = supply["suit_holds"] = supply["straight_trust"] = 1
    supply["rank_draws"][:, 0] = supply["suit_draws"][:, 0] = supply["fresh"][1] = 1
    supply["joker_suits"] = 0b1111
    fill_outlook(outlook, mask_of(parse_cards(side)), supply)
    aims = outlook["aims"]
    return dict(zip(outlook["grade"][:aims].astype(int).tolist(), outlook["chance"][:aims].tolist(), strict=True))


def test_an_outlook_is_sure_of_what_the_hand_completes():
    assert outlook_of("7c 7d Kc", "7h Kd 2s") == {FULL_HOUSE: 1}
    assert outlook_of("7c 7d Xw", "7h 3d") == {QUADS: 1}
    rng = np.random.default_rng(0)
    for _ in range(2000):
        # From a few ranks and suits, so that every category comes up.
        cards = rng.choice([13 * suit + rank for suit in range(rng.integers(1, 5)) for rank in range(6)], 5, False)
        side = [*cards[:3], 52 if rng.random() < 0.3 else cards[3]]
        assert outlook_of(side, cards[4:]) == {evaluate([*side, cards[4]]).category: 1}, (side, cards[4])


@pytest.mark.parametrize("lost", range(5))
def test_the_tower_poker_script_discards_on_a_tower_that_it_cannot_win(lost):
    # Each player lays these cards in order, and ours is left with a hand that matches none of its pairs.
    ours = parse_cards("2c 5d 9h Qc Qd Jc Jd Tc Td 8c 8d  3c 4d 6h 7s 2h 5s")
    theirs = parse_cards("Ac Ad Ah As Kc 3d 3h 4c 4h 6c 7c  6d 7d 9c 9d Kd")
    towers = [(0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4), (0, 0, 0, 0, 0, 1, 1, 2, 2, 3, 4)]
    drawn = [card for pair in zip(ours[5:], theirs[5:], strict=False) for card in pair]
    dealt = [*ours[:5], *theirs[:5], *parse_cards("Ks"), *drawn, ours[-1]]
    game = TowerPoker(deck=dealt + [card for card in range(52) if card not in dealt])
    for turn in range(11):
        for cards, places in zip((ours, theirs), towers, strict=True):
            game.play("draw")
            game.play(2 + 5 * cards[turn] + (places[turn] + lost) % 5)
    game.play("draw")
    assert (load("tower-poker", "heuristic").act(game.view()) - 2) % 5 == lost


def test_the_tower_poker_script_makes_its_best_hands_with_the_joker():
    bot, categories = load("tower-poker", "heuristic"), {True: [], False: []}
    for seed in range(20):
        game = TowerPoker("wild", seed=seed, full_board=True)
        while not game.over:
            game.play(bot.act(game.view()))
        for tower in range(5):
            categories[52 in game.side(0, tower)].append(game.side_hand(0, tower).category)
    assert np.median(categories[True]) >= FULL_HOUSE
    assert np.mean(categories[True]) > np.mean(categories[False]) + 1
