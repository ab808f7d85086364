import random
from collections import Counter
from functools import partial
from itertools import combinations, combinations_with_replacement

import pytest

from peaktower.envs import IllegalActionError, TowerPoker
from peaktower.evaluators import parse_cards
from peaktower.evaluators.cards import mask_of
from peaktower.evaluators.cards.sides import evaluate_side, side_strength

JOKERS = {None: None, "wild": 52, "red": 53, "black": 54}


class Model:
    """The rules in plain Python, sharing nothing with the engine."""

    def __init__(self, deck, jokers, hand_size, full_board, rating, towers=5, side_size=5, open_seats=()):
        self.hands = [deck[:hand_size], deck[hand_size : 2 * hand_size]]
        self.face_up, *self.hidden = deck[2 * hand_size :]
        self.reserve = [JOKERS[colour] for colour in jokers]
        self.sides = [[[] for _ in range(towers)] for _ in range(2)]
        self.towers, self.side_size, self.open_seats = towers, side_size, open_seats
        self.taken, self.points = set(), [0, 0]
        self.seat, self.has_drawn, self.full_board, self.rating = 0, False, full_board, rating

    def over(self):
        undecided = sum(len(ours) + len(theirs) < 2 * self.side_size for ours, theirs in zip(*self.sides, strict=True))
        return not undecided or (abs(self.points[0] - self.points[1]) > undecided and not self.full_board)

    def legal(self):
        if self.over():
            return []
        if not self.has_drawn and self.face_up is not None:
            return [0, 1] if self.hidden else [1]
        cards = sorted(self.hands[self.seat]) + [52] * bool(self.reserve[self.seat])
        towers = [tower for tower, side in enumerate(self.sides[self.seat]) if len(side) < self.side_size]
        return [2 + 5 * card + tower for card in cards for tower in towers]

    def play(self, action):
        hand, self.has_drawn = self.hands[self.seat], action < 2
        if action == 0:
            hand.append(self.hidden.pop(0))
        elif action == 1:
            hand.append(self.face_up)
            self.taken.add(self.face_up)
            self.face_up = self.hidden.pop(0) if self.hidden else None
        else:
            card, tower = divmod(action - 2, 5)
            if card == 52:
                card, self.reserve[self.seat] = self.reserve[self.seat], None
            else:
                hand.remove(card)
            self.sides[self.seat][tower].append(card)
            if all(len(sides[tower]) == self.side_size for sides in self.sides):
                first, second = (self.rating(sides[tower]) for sides in self.sides)
                share = 0.5 if first == second else first > second
                self.points = [self.points[0] + share, self.points[1] + 1 - share]
            self.seat = 1 - self.seat


def assert_same(game, model):
    assert game.legal_actions() == model.legal()
    assert (game.hands, game.hidden_deck) == (tuple(map(sorted, model.hands)), model.hidden)
    for viewer in (0, 1, "spectator"):
        view = game.view(viewer)
        assert view.legal_actions() == (model.legal() if viewer == model.seat else [])
        assert (view.to_move, view.over, list(view.points)) == (model.seat, model.over(), model.points)
        assert (view.face_up, view.hidden_deck) == (model.face_up, [None] * len(model.hidden))
        assert view.hand_counts == tuple(map(len, model.hands))
        assert view.jokers_in_reserve == tuple(map(bool, model.reserve))
        for seat, hand in enumerate(model.hands):
            is_seen = viewer == seat or seat in model.open_seats
            assert view.hands[seat] == sorted(card for card in hand if is_seen or card in model.taken)


@pytest.mark.parametrize("mode", ["classic", "wild", "split", "random"])
def test_whole_games_follow_the_plain_model(mode, plain_rating):
    rng = random.Random(mode)
    for seed in range(42):
        hand_size, full_board = 1 + seed % 7, seed % 3 == 0
        game = TowerPoker(mode, seed=seed, hand_size=hand_size, full_board=full_board)
        model = Model(game.deck, game.jokers, hand_size, full_board, plain_rating)
        while legal := model.legal():
            assert_same(game, model)
            with pytest.raises(IllegalActionError):
                game.play(rng.choice([action for action in range(267) if action not in legal]))
            # Even games fill the towers in turn, which ends them early, and keep the joker while they can.
            action = rng.choice(legal) if seed % 2 else min(rng.sample(legal, len(legal)), key=early_tower)
            game.play(action)
            model.play(action)
        assert_same(game, model)
        assert [[game.side(seat, tower) for tower in range(5)] for seat in range(2)] == model.sides
        assert game.winner == (None if model.points[0] == model.points[1] else model.points[1] > model.points[0])


def plain_side_rating(cards, deck, plain_rating):
    """By substitution: a joker becomes each allowed card of the deck in turn."""
    if joker := next((card for card in cards if card >= 52), None):
        suits, others = {52: (0, 1, 2, 3), 53: (1, 2), 54: (0, 3)}[joker], [card for card in cards if card != joker]
        return max(plain_side_rating([*others, card], deck, plain_rating) for card in deck if card // 13 in suits)
    if len(cards) == 5:
        return plain_rating(cards)
    groups = sorted(((size, rank) for rank, size in Counter(card % 13 for card in cards).items()), reverse=True)
    return [size for size, _ in groups], [rank for _, rank in groups]


def plain_deck(ranks, suits):
    return [13 * suit + rank for suit in range(suits) for rank in range(13 - ranks, 13)]


def test_random_variants_follow_the_plain_model_or_are_refused(plain_rating):
    rng, played = random.Random(0), 0
    for seed in range(400):
        towers, side_size, hand_size = rng.randint(1, 5), rng.randint(1, 5), rng.randint(1, 7)
        ranks, suits, mode = rng.randint(2, 13), rng.randint(1, 4), rng.choice(["classic", "wild", "split", "random"])
        open_hands, open_seats = rng.choice([("neither", ()), (0, (0,)), ("second", (1,)), ("both", (0, 1))])
        sizes = {"towers": towers, "side_size": side_size, "ranks": ranks, "suits": suits, "hand_size": hand_size}
        deck, full_board = plain_deck(ranks, suits), seed % 3 == 0
        second_players_cards = hand_size + len(range(1, len(deck) - 2 * hand_size, 2))
        lacks_a_colour = suits < 2 and mode in ("split", "random")
        if len(deck) <= 2 * hand_size or second_players_cards < towers * side_size or lacks_a_colour:
            with pytest.raises(ValueError, match=r"no face-up card|run out of cards|two suits"):
                TowerPoker(mode, **sizes)
            continue
        game = TowerPoker(mode, seed=seed, full_board=full_board, open_hands=open_hands, **sizes)
        assert sorted(game.deck) == deck and TowerPoker(seed=seed, **game.settings).deck == game.deck
        rating = partial(plain_side_rating, deck=deck, plain_rating=plain_rating)
        model = Model(game.deck, game.jokers, hand_size, full_board, rating, towers, side_size, open_seats)
        while legal := model.legal():
            assert_same(game, model)
            game.play(action := rng.choice(legal))
            model.play(action)
        assert_same(game, model)
        played += 1
    assert played > 150


def assert_ranked_by_substitution(sides, deck, plain_rating):
    rated = {
        (
            repr(rating := plain_side_rating(side, deck, plain_rating)),
            side_strength(mask_of(side), mask_of(deck)),
        ): rating
        for side in sides
    }
    strengths = [strength for _, strength in sorted(rated, key=rated.get)]
    assert strengths == sorted(set(strengths)) and len({rating for rating, _ in rated}) == len(rated)


@pytest.mark.parametrize(("ranks", "suits"), [(13, 4), (3, 2), (5, 1)])
@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_every_short_side_is_ranked_as_by_substitution(size, ranks, suits, plain_rating):
    """Suits cannot matter, so each multiset of ranks is tried with suits drawn at random."""
    rng, deck, sides = random.Random(size), plain_deck(ranks, suits), []
    for joker in [[], [52], *[[53], [54]] * (suits > 1)]:
        for held in combinations_with_replacement(range(13 - ranks, 13), size - len(joker)):
            if max(Counter(held).values(), default=0) <= suits:
                cards = [13 * suit + rank for rank, n in Counter(held).items() for suit in rng.sample(range(suits), n)]
                sides.append(cards + joker)
    assert_ranked_by_substitution(sides, deck, plain_rating)


@pytest.mark.parametrize(("ranks", "suits", "jokers"), [(4, 2, (52, 53, 54)), (5, 2, (52, 53)), (12, 1, (52,))])
def test_a_joker_on_a_full_side_becomes_only_a_card_of_the_deck(ranks, suits, jokers, plain_rating):
    deck = plain_deck(ranks, suits)
    sides = [*combinations(deck, 5), *((*four, joker) for four in combinations(deck, 4) for joker in jokers)]
    assert_ranked_by_substitution(sides, deck, plain_rating)


def test_a_side_shows_its_hand_and_what_its_joker_became():
    short = evaluate_side(parse_cards("Qc Qd Ac Xr"), mask_of(plain_deck(3, 2)))
    assert (short.category.label, short.joker_became) == ("three of a kind", parse_cards("Qd")[0])
    wheel = parse_cards("Ac 3d 4c 5c Xw")
    assert evaluate_side(wheel, mask_of(plain_deck(13, 2))).category.label == "straight"
    assert str(evaluate_side(wheel, mask_of(plain_deck(12, 2)))) == "pair (Ac 3d 4c 5c Ad)"


def early_tower(action):
    return 0 if action < 2 else (action - 2) % 5 + 5 * (action >= 262)


def build_towers(first, second, **settings):
    """Play a game in which each seat gets those cards in order, and fills the towers from the first."""
    seats = parse_cards(first), parse_cards(second)
    turns = [card for pair in zip(*seats, strict=True) for card in pair]
    spare = [card for card in range(52) if card not in turns]
    game = TowerPoker(deck=[*turns[:2], spare[0], *turns[2:], *spare[1:]], hand_size=1, **settings)
    for turn, card in enumerate(turns):
        game.play("draw" if game.hidden_left else "take")
        game.play(2 + 5 * card + turn // 10)
    return game


def test_three_towers_end_the_game_unless_it_plays_on_to_a_full_board():
    sides = "As Ah Ad Ac 2c  Ks Kh Kd Kc 2d  Qs Qh Qd Qc 2h", "3c 4c 5c 6c 8c  3d 3h 3s 4d 4h  5d 6d 7d 8d 9h"
    game = build_towers(*sides)
    assert (game.points, game.over, game.winner) == ((3, 0), True, 0)
    game = build_towers(*sides, full_board=True)
    assert (game.points, game.over, game.winner) == ((3, 0), False, None)


def test_an_exact_tie_is_half_a_point_and_two_and_a_half_each_is_a_draw():
    first = "2c 3c 4c 5c 7c  2h 3h 4h 5h 7h  8c 8d 8h 8s 6c  9c 9d 9h 9s 6d  Qc Qd Kc Kd Ac"
    second = "2d 3d 4d 5d 7d  2s 3s 4s 5s 7s  Tc Td Th Ts 6h  Jc Jd Jh 6s Ad  Qh Qs Kh Ks Ah"
    game = build_towers(first, second)
    assert [game.tower_points(tower)[0] for tower in range(5)] == [0.5, 0.5, 0, 1, 0.5]
    assert (game.points, game.over, game.winner) == ((2.5, 2.5), True, None)


def test_each_player_draws_21_times_and_the_last_card_must_be_taken():
    game, draws = TowerPoker(seed=0, full_board=True), []
    while not game.over:
        if not game.placing:
            draws.append((game.to_move, game.legal_actions()))
        game.play(game.legal_actions()[0])
    assert Counter(seat for seat, _ in draws) == {0: 21, 1: 21}
    assert [legal for _, legal in draws[-2:]] == [[0, 1], [1]]


def test_a_seed_never_changes_its_deal_or_its_jokers():
    assert TowerPoker(seed=0).deck == parse_cards(
        "As 4h Tc 5h Ad 8s Qd 8c Kd 6h 9c 5c 7c 9d Jh Td 2d Ah 2c 4d Th 3d 5d Kc 4s 3h "
        "2s Kh Ks 6d Jd 9s 7h 4c Qc 7d 9h 5s Jc Ac 6s 8d 8h 3s Ts Js 2h Qh Qs 3c 7s 6c"
    )
    rolled = ["-".join(TowerPoker("random", seed=seed).jokers) for seed in range(5)]
    assert rolled == ["red-red", "black-red", "red-red", "black-black", "red-black"]


@pytest.mark.parametrize(
    ("mode", "pairs"),
    [
        ("classic", {(None, None)}),
        ("wild", {("wild", "wild")}),
        ("split", {("red", "black"), ("black", "red")}),
        ("random", {("red", "black"), ("black", "red"), ("red", "red"), ("black", "black")}),
    ],
)
def test_each_mode_deals_its_jokers_evenly(mode, pairs):
    counts = Counter(TowerPoker(mode, seed=seed).jokers for seed in range(2000))
    assert counts == {pair: pytest.approx(2000 / len(pairs), abs=80) for pair in pairs}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mode": "joker"}, "the known ones are classic, wild, split, random"),
        ({"hand_size": 8}, "from 1 to 7"),
        ({"hand_size": 2.0}, "whole number"),
        ({"mode": "split", "jokers": ("red", "red")}, "the jokers of split mode"),
        ({"jokers": ("wild", "wild")}, "the jokers of classic mode"),
        ({"deck": range(51)}, "missing: As"),
    ],
)
def test_bad_settings_name_the_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        TowerPoker(**settings)


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        (["2c>1"], "a turn begins with a draw"),
        (["draw", "take"], "a card must be placed now"),
        (["draw", "7c>1"], "7c is not in the hand"),
        (["draw", "X>1"], "no joker in reserve"),
        (["draw", "2c>6"], "a tower 1-5"),
    ],
)
def test_a_bad_move_names_the_cause(moves, cause):
    game = TowerPoker(deck=range(52))
    for move in moves[:-1]:
        game.play(move)
    with pytest.raises(ValueError, match=cause):
        game.play(moves[-1])
    assert len(game.history) == len(moves) - 1


@pytest.mark.parametrize("tower", [-1, 5])
def test_a_tower_out_of_range_is_refused(tower):
    with pytest.raises(ValueError, match="a tower must"):
        TowerPoker(seed=0).tower_points(tower)
    with pytest.raises(ValueError, match="a tower must"):
        TowerPoker(seed=0).side(0, tower)
