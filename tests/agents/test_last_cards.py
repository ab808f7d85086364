"""Exact values against plain models, in which each player chooses on its own view."""

import itertools
import math

import numpy as np
import pytest

from peaktower.agents import exact_values, hint, load, solve
from peaktower.agents.advice import Comparison, Decided, LastCard
from peaktower.agents.tower_poker import last_cards, last_draws
from peaktower.agents.tower_poker.endgame import exact_result, new_workspace
from peaktower.agents.tower_poker.plans import MOST_CARDS
from peaktower.envs import Games, TowerPoker, TriPeaks
from peaktower.envs.tripeaks import rules
from peaktower.envs.typed import parse_view
from peaktower.evaluators import CARD_NAMES

MODES = ("classic", "wild", "split", "random")
EVEN = np.ones(52)
LAST_DRAW = (
    "mode: wild; hand: 4h 9h Qd Ac Ah; known: 9c 9s Ad; face up: Qs; tower 1: 2h Tc Ts 6d | 3h 6h 6c 6s 3c;"
    "tower 2: 3d 3s Jh Js | Td 4d 4s 4c; tower 3: 5h 5c 5d 2s 2c | 2d Qc Qh 7d Kh; tower 4: 7s 7c 7h 8s | Jd 8h 8c X;"
    "tower 5: 9d Kd Kc | 5s As"
)


def after(game, action):
    game = game.clone()
    game.play(action)
    return game


def late_games(count, hidden, placing=False, player="value", **settings):
    games, bot = Games.deal("tower-poker", count, seed=hidden, **settings), load("tower-poker", player)
    while True:
        games = games[~games.over]
        if (games[0].hidden_left, games[0].placing) == (hidden, placing):
            return [games[row] for row in range(len(games))]
        games.play(bot.act_batch(games.views(), np.arange(len(games))))


def deals_of(view):
    """Each game that fits the view, with the unseen cards that it puts in the opponent's hand."""
    for deck in itertools.permutations(view.unseen, view.hidden_left):
        game, held = view.sample(0), set(view.unseen) - set(deck)
        game.state["deck"][52 - len(deck) :] = deck
        game.state["hand"][1 - view.to_move] = view.state["hand"][1 - view.to_move] | sum(1 << card for card in held)
        yield game, held


def position_key(position):
    state = position.state
    return (*(state[name].tobytes() for name in ("side", "hand", "known", "viewer")), position.face_up)


def minimax(game, seen):
    """The first seat's result."""
    if game.over:
        return {0: 1, None: 0.5}.get(game.winner, 0)
    if (key := position_key(game)) not in seen:
        results = (minimax(after(game, action), seen) for action in game.legal_actions())
        seen[key] = (min if game.to_move else max)(results)
    return seen[key]


def without_plans(game, seen):
    return exact_result(game.state, 0, seen.get("work") or seen.setdefault("work", new_workspace(plans=False)), 10**9)


class Blind:
    """Each player makes the move that is best on average over the deals that fit its view, and takes if in doubt."""

    def __init__(self, solver, seat, belief=EVEN):
        self.solver, self.beliefs, self.seen = solver, {seat: belief, 1 - seat: EVEN}, {}

    def values(self, view):
        if (key := position_key(view)) not in self.seen:
            deals, belief = list(deals_of(view)), self.beliefs[view.to_move]
            weights = [math.prod(belief[card] for card in held) for _, held in deals]
            self.seen[key] = {
                action: abs(view.to_move - np.average([self.result(after(d, action)) for d, _ in deals], None, weights))
                for action in view.legal_actions()
            }
        return self.seen[key]

    def result(self, game):
        if game.over or not game.hidden_left:
            return self.solver(game, self.seen)
        values = self.values(game.view())
        return self.result(after(game, max(reversed(values), key=values.get)))


@pytest.mark.parametrize(("hidden", "placing"), [(2, False), (1, True), (1, False), (0, True), (0, False)])
@pytest.mark.parametrize(
    ("solver", "hand_size", "count"),
    [
        (minimax, 1, 3),
        (without_plans, 2, 1),
        pytest.param(minimax, 1, 40, marks=pytest.mark.manual),
        pytest.param(without_plans, 3, 2, marks=pytest.mark.manual),
    ],
)
def test_tower_pokers_values_are_those_of_players_who_see_no_hidden_card(solver, hand_size, count, hidden, placing):
    belief = np.random.default_rng(0).uniform(0.1, 1, 52)
    for mode in MODES:
        for game in late_games(count, hidden, placing, mode=mode, hand_size=hand_size):
            expected = Blind(solver, game.to_move, belief).values(game.view())
            assert exact_values(game.view(), belief=belief) == pytest.approx(expected)


def test_an_opponent_who_can_take_a_tie_must_guess_whether_to_draw():
    view = parse_view(
        "tower-poker",
        "hand size: 1; hand: 5s 6h; face up: 6d; tower 1: 2d 3d 4h | 2c 3c 4c 5c;"
        "tower 2: Ac Ad Ah As Kd | 2h 2s 3h 3s 4d; tower 3: Qc Qd Qh Qs Kh | 4s 5d 5h 6c 6s;"
        "tower 4: 7c 7d 7h 7s 9c | Jc Jd Jh Js 9d; tower 5: 8c 8d 8h 8s 9h | Tc Td Th Ts 9s",
    )
    # One who saw the last card would always win, with the king of clubs. After 6h, drawing looks no better than a tie.
    five, six = map(view.parse_action, ("5s>1", "6h>1"))
    assert {minimax(after(deal, action), {}) for deal, _ in deals_of(view) for action in (five, six)} == {1}
    assert exact_values(view, belief=EVEN) == Blind(minimax, 1).values(view) == {five: 0, six: 0.25}


@pytest.mark.parametrize("hand_size", [5, 6])
def test_sure_plans_change_no_result(hand_size):
    with_plans, plain, results = new_workspace(), new_workspace(plans=False), set()
    for mode in MODES:
        for game in late_games(40 if hand_size == 5 else 8, 0, player="heuristic", mode=mode, hand_size=hand_size):
            results.add(result := exact_result(game.state, 0, with_plans, 10**9))
            assert result == exact_result(game.state, 0, plain, 10**9)
    assert results >= {0, 1}


def check_hint(view):
    """Against the solver's result in each deal. Returns whether the choice of move mattered."""
    advice, work = hint(view), new_workspace()
    deals = [deal for deal, _ in deals_of(view)]
    results = {
        move.action: np.array(
            [exact_result(after(deal, move.action).state, view.to_move, work, 10**9) for deal in deals]
        )
        for move in advice
    }

    def may_guess(move):
        """An opponent who can take a tie may choose worse than one who saw the last card."""
        waiting = [game for game in (after(deal, move.action) for deal in deals) if game.hidden_left and not game.over]
        return any(exact_result(after(game, "take").state, 0, work, 10**9) == 0.5 for game in waiting)

    assert [move.value for move in advice] == sorted((move.value for move in advice), reverse=True)
    assert {move.action: move.value for move in advice} == exact_values(view)
    for move in advice:
        own, advised = results[move.action], results[advice[0].action]
        assert move.exact and own.min() <= move.value and (move.value <= own.max() or may_guess(move))
        assert (own <= advised).all() or (own < advised).any()
        said = [fact for fact in move.facts if isinstance(fact, LastCard)]
        expected = [LastCard.of(dict(zip(view.unseen, own, strict=False)))] * bool(np.ptp(own))
        assert said == expected or may_guess(move)
    return advice[0].value > advice[-1].value


@pytest.mark.parametrize("count", [3, pytest.param(150, marks=pytest.mark.manual)])
def test_a_hint_on_the_last_card_is_within_what_the_deals_allow_and_never_dominated(count):
    stages = itertools.product(MODES, (1, 0), (True, False))
    games = [game for mode, *stage in stages for game in late_games(count, *stage, mode=mode)]
    assert sum(check_hint(game.view()) for game in games) >= count


def test_taking_is_advised_where_it_wins_with_every_last_card():
    take, draw = hint(parse_view("tower-poker", LAST_DRAW))
    assert (take.name, take.value, take.exact, take.belief) == ("take", 1, True, "tells")
    assert 0 < draw.value < 1 and draw.reason.endswith("it wins if the last card is Jc or Ks, and otherwise loses")
    assert exact_values(parse_view("tower-poker", LAST_DRAW), belief=EVEN) == {0: 0.5, 1: 1}


def test_a_game_that_is_decided_says_so_once():
    decided = 0
    for game in late_games(12, 0, True, mode="classic"):
        advice = hint(game.view())
        said = [move for move in advice for fact in move.facts if isinstance(fact, Decided)]
        assert said == advice[:1] * (advice[0].value == advice[-1].value)
        assert not any(isinstance(fact, Comparison) for move in advice for fact in move.facts)
        decided += len(said)
    assert 0 < decided < 12


def test_three_sure_towers_decide_the_game_for_any_adviser_and_any_deck():
    towers = (
        "tower 1: Ac Ad Ah As | 2c 3d 4h 7s; tower 2: Kc Kd Kh Ks | 2d 3h 4s 7c; tower 3: Qc Qd Qh Qs | 2h 3s 4c 7d"
    )
    first, second = hint(parse_view("tower-poker", f"hand: 5c 6d 8h 9s Jh; face up: Tc; {towers}"), "value")
    assert first.value == second.value == 1 and first.exact and first.belief == "none"
    assert (
        first.reason.endswith("with best play the game is won, whichever move you make") and "won" not in second.reason
    )


@pytest.mark.parametrize(("mode", "hand_size"), [("wild", 5), ("wild", 6), ("wild", 7), ("classic", 7)])
def test_no_ending_gives_a_player_more_cards_than_the_plans_have_room_for(mode, hand_size, monkeypatch):
    def table(endings, gains):
        view, seat = endings.view, endings.view["to_move"]
        own = int(view["hand"][seat] ^ gains[0]).bit_count()
        pools.extend(view["in_reserve"][[seat, 1 - seat]] + [own, 52 - own - placed_cards(view)])
        return np.zeros((len(gains), len(endings.actions)), np.float32)

    def placed_cards(view):
        return sum((side & ((1 << 52) - 1)).bit_count() for side in view["side"].ravel().tolist())

    monkeypatch.setattr(last_cards.Endings, "table", table)
    [game], bot, pools = late_games(1, 13, mode=mode, hand_size=hand_size), load("tower-poker", "best@samples=1"), []
    while game.hidden_left > 6:
        game.play(bot.act(game.view()))
    assert max(pools) == MOST_CARDS


def test_values_are_not_called_exact_once_the_nodes_run_out():
    views = [game.view() for game in late_games(12, 1, True, mode="wild")]
    hard = [view for view in views if exact_values(view, nodes=1) is None]
    assert hard and all(exact_values(view) and not last_cards.solve(view.state, EVEN, 1).belief for view in hard)
    earlier = [game.view() for game in late_games(4, 2, True, mode="classic")]
    assert not any(map(exact_values, earlier)) and {hint(view)[0].belief for view in earlier} == {None, "none"}


@pytest.mark.parametrize(("hidden", "placing"), [(3, False), (3, True), (4, False)])
def test_the_expectimax_over_the_draws_knows_no_order_of_the_deck(hidden, placing):
    def mean(endings, gain, deck, face_up, is_ours, takes):
        return np.mean(
            [
                value(
                    endings,
                    gain | (is_ours << (face_up if takes else top)),
                    deck - {top},
                    top if takes else face_up,
                    not is_ours,
                )
                for top in deck
            ],
            axis=0,
        )

    def value(endings, gain, deck, face_up, is_ours):
        if not deck:
            return endings.of(gain | (is_ours << face_up))
        return (np.maximum if is_ours else np.minimum)(
            *(mean(endings, gain, deck, face_up, is_ours, way) for way in (0, 1))
        )

    belief = np.random.default_rng(0).uniform(0.1, 1, 52)
    for game in late_games(4, hidden, placing, mode="wild", hand_size=2):
        view = game.view()
        endings = last_cards.Endings(view.state, view.legal_actions() if placing else [], 0)
        decks = [set(deck) for deck in itertools.combinations(view.unseen, hidden)]
        weights = [math.prod(belief[card] for card in set(view.unseen) - deck) for deck in decks]
        by_hand = [
            value(endings, 0, deck, view.face_up, False)
            if placing
            else [mean(endings, 0, deck, view.face_up, True, takes)[0] for takes in (0, 1)]
            for deck in decks
        ]
        expected = dict(zip(view.legal_actions(), np.average(by_hand, 0, weights), strict=True))
        assert last_draws.expectimax(view.state, belief, 0, 1000) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("position", "options", "cause"),
    [
        (TowerPoker(seed=0), {}, "those of a view"),
        (TowerPoker(seed=0).view(1), {}, "not the viewer's turn"),
        (TowerPoker(seed=0, variant="tiny").view(), {}, "full"),
        (TowerPoker(seed=0).view(), {"belief": [1, 2]}, "52 weights"),
        (TriPeaks(0).view(), {"belief": EVEN}, "tower poker"),
        (TriPeaks(0).view(), {"nodes": 0}, "nodes"),
    ],
)
def test_exact_values_name_what_is_wrong(position, options, cause):
    with pytest.raises(ValueError, match=cause):
        exact_values(position, **options)


def knowing(game, unknown):
    """The view of a player who knows all the hidden cards but those at some places."""
    view = game.view()
    hidden = view.state["deck"] < 0
    view.state["deck"] = game.state["deck"]
    view.state["deck"][[place for place in unknown if hidden[place]]] = -1
    rules.index_ranks(view.state)
    return view


def plain_scores(games, actions):
    """By action, the mean final score over equally likely games that have looked alike so far."""
    scores = {}
    for action in actions:
        alike = {}
        for game in (after(game, action) for game in games):
            shown = (game.open_card, *(game.board[slot] for slot in game.face_up_slots))
            alike.setdefault(tuple(card % 13 for card in shown), []).append(game)
        best = (
            len(group) * max(plain_scores(group, group[0].legal_actions()).values(), default=group[0].score)
            for group in alike.values()
        )
        scores[action] = sum(best) / len(games)
    return scores


def test_tripeaks_values_are_those_of_a_player_who_sees_no_unknown_card():
    bot, rng, blinded = load("tripeaks", "greedy"), np.random.default_rng(0), 0
    for seed in range(24):
        game = TriPeaks(seed)
        while not game.over and len(game.board) + game.stock_left > 10:
            game.play(bot.act(game.view()))
        if game.over:
            continue
        places = rng.permutation(np.flatnonzero(game.view().state["deck"] < 0))[:4]
        view, games = knowing(game, places), []
        for cards in itertools.permutations(view.unseen):
            games.append(game.clone())
            games[-1].state["deck"][places] = cards
            rules.index_ranks(games[-1].state)
        values = exact_values(view)
        assert values == pytest.approx(plain_scores(games, view.legal_actions()))
        blinded += max(values.values()) < np.mean([solve(each).score for each in games]) - 1e-6
    assert blinded


@pytest.mark.parametrize("seed", range(3))
def test_with_51_cards_typed_the_last_follows(seed):
    game = TriPeaks(seed)
    names = [CARD_NAMES[card] for card in game.deck]
    names[(0, 17, 40)[seed]] = "?"
    advice = hint(
        parse_view("tripeaks", f"board: {' '.join(names[:28])}; open: {names[28]}; stock: {' '.join(names[29:])}")
    )
    assert {move.action: move.value for move in advice} == {
        a: solve(after(game, a)).score for a in game.legal_actions()
    }
    assert advice[0].exact and advice[0].belief == "none"


def test_two_unknown_cards_of_a_whole_deal_are_gone_through():
    view = knowing(game := TriPeaks(0), [4, 45])
    other = game.clone()
    other.state["deck"][[4, 45]] = game.state["deck"][[45, 4]]
    rules.index_ranks(other.state)
    first = hint(view)[0]
    assert first.exact and first.belief == "uniform" and first.value <= (solve(game).score + solve(other).score) / 2
    assert exact_values(game.view()) is None and not hint(game.view())[0].exact


def test_best_gets_the_highest_score_of_an_open_deal():
    game, bot = TriPeaks(3, all_open=True), load("tripeaks", "best")
    highest = solve(game).score
    while not game.over:
        game.play(bot.act(game.view()))
    assert game.score == highest
