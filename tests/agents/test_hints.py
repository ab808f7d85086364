import re

import numpy as np
import pytest

from peaktower.agents import basic_hint, hint, load, solve
from peaktower.agents.networks.weights import SHIPPED, SavedWeights
from peaktower.agents.review import assess, review
from peaktower.agents.symmetries import symmetries
from peaktower.envs import Bot, TowerPoker, TriPeaks, Views
from peaktower.envs.records import UNDO, Record
from peaktower.envs.tower_poker.rules import MODES
from peaktower.envs.typed import parse_view
from peaktower.evaluators import CARD_NAMES
from peaktower.experiments.tower_correction import fit_correction

PEAKS = "board: " + "? " * 17 + "4d 7h 8d Ks 2c 5s Jd Qh 9c - -; open: 6c; stock: 22"


def reasons(game, text):
    return {advice.name: advice.reason for advice in hint(parse_view(game, text), "value")}


@pytest.mark.parametrize(
    "game",
    [TriPeaks(2), TriPeaks(3, all_open=True), TowerPoker(seed=2), TowerPoker("random", seed=3, hand_size=7)],
    ids=["tripeaks", "all open", "classic", "jokers"],
)
def test_a_hint_rates_every_legal_move_from_the_view_alone(game):
    rng, adviser = np.random.default_rng(0), load(game.name, "best", samples=12)
    while not game.over:
        advice = hint(game.view(), adviser)
        assert advice == hint(game.view().sample(rng).view(), adviser)
        assert sorted(each.action for each in advice) == game.legal_actions()
        values = [each.value for each in advice]
        assert values == sorted(values, reverse=True)
        assert all(each.reason and "None" not in each.reason for each in advice)
        if game.name == "tripeaks":
            assert values[-1] >= game.score
        else:
            assert all(0 <= chance <= 1 for each in advice for chance in (each.value, *each.tower_chances))
        game.play(advice[0].action if rng.random() < 0.8 else rng.choice(game.legal_actions()))


def test_a_decided_tower_has_its_true_points():
    game, bot = TowerPoker(seed=5, full_board=True), load("tower-poker", "greedy")
    while len(game.history) < 91:
        game.play(bot.act(game.view()))
    last = hint(game.view())[0]
    game.play(last.action)
    assert last.tower_chances == tuple(game.tower_points(tower)[1] for tower in range(5))


@pytest.mark.parametrize("mode", ["classic", "wild"])
def test_the_seats_chances_of_a_tower_add_up_to_about_one(mode):
    chances = []
    for seed in range(6):
        game = TowerPoker(mode, seed=seed)
        while game.hidden_left:
            advice = hint(game.view(), "value")[0]
            chances += advice.tower_chances
            game.play(advice.action)
    assert np.mean(chances) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("name", ["value-v1", "value-v2", "best-v1@samples=8", "best-v2@samples=8", "best@samples=8"])
def test_one_number_picks_the_advisers_move_and_is_shown(name):
    game, bot = TowerPoker("wild", seed=1), load("tower-poker", name)
    while not game.over:
        views, key = Views.of([game.view()]), np.array([5])
        (action, (value, *_)), *others = bot.rate(game.view(), 5).moves
        values = [value, *(outputs[0] for _, outputs in others)]
        assert values == sorted(values, reverse=True) and values[-1] >= 0 and value <= 1
        assert action == bot.act_batch(views, key)[0]
        assert name.startswith("best") or value == bot.assess(views)[1][0, 0]
        game.play(action)


def test_best_searches_a_move_that_the_critic_rates_above_the_actors_choice():
    value, rescued = load("tower-poker", "value"), 0
    advisers = [load("tower-poker", name, samples=64) for name in ("best-v2", "best-v3")]
    for seed in range(6):
        game = TowerPoker(seed=seed)
        while game.hidden_left > 13:
            if game.hidden_left <= 20:
                work = np.zeros(1, value.model.workspace(value.network.dtype))[0]
                count = value.model.rate_moves(value.network[0], work, game.view().state)
                estimates, row = work["estimate"][:count, 0], work["estimate"][:count, 0].argmax()
                if estimates[row] > work["q_value"][:count].max() + 0.005 and not (work["listed"] >> row) & 1:
                    before, now = (dict(bot.rate(game.view(), 0).moves)[work["action"][row]][0] for bot in advisers)
                    assert now > before
                    rescued += 1
            game.play(value.act(game.view()))
    assert rescued


def test_a_correction_belongs_to_the_weights_that_it_was_fitted_to(tmp_path):
    weights, view = (
        SavedWeights.load("tower-poker", SHIPPED / "tower-poker" / "value-v1"),
        TowerPoker("wild", seed=0).view(),
    )
    shipped = weights.description.tower_correction
    weights.description.tower_correction = None
    weights.save(tmp_path)
    _, (_, *outputs) = load("tower-poker", tmp_path).rate(view, 0).moves[0]
    for adviser in tmp_path, load("tower-poker", "best", values=tmp_path, samples=1):
        assert hint(view, adviser)[0].tower_chances == pytest.approx(outputs)
    odds = (np.array(outputs) / (1 - np.array(outputs))) ** 0.89 / np.exp(0.06 + 0.27)
    assert hint(view, "value-v1")[0].tower_chances == pytest.approx(odds / (1 + odds))

    fitted = fit_correction(load("tower-poker", tmp_path), [{"mode": mode} for mode in MODES], 120)
    assert fitted.chances(view.state, outputs) == pytest.approx(shipped.chances(view.state, outputs), abs=0.05)


def test_tripeaks_reasons():
    said = reasons("tripeaks", PEAKS)
    assert re.fullmatch(
        r"scores 10 points and starts a chain of three cards; "
        r"it beats playing 5s, with a chain of three cards against two",
        said["7h"],
    )
    # Of the 42 unseen cards, only the three twos have no neighbour on the board.
    assert said["draw"].startswith("passes over two cards that would fit; 39 of the 42 unseen cards would open a play")


def test_tower_poker_reasons():
    position = "hand: Kc 7h 7c 2s 3s Ah; face up: 9h; tower 1: Kd Ks Qd Qs | 2h 5d {} ; tower 2: 7d | Jc 4c"
    said = reasons("tower-poker", position.format("9c"))
    assert said["Kc>1"].startswith("makes a full house on tower 1 and is sure to win that tower")
    assert said["2s>1"].startswith("ends your side of tower 1 with two pair; their side can still beat it;")
    assert said["7h>2"].startswith("makes a pair of sevens on tower 2; one more seven is in your hand and one unseen;")
    assert said["Ah>3"].startswith("starts your side of tower 3 with Ah; three more aces are unseen;")
    assert "on tower 1; their side can still beat it" in reasons("tower-poker", position.format("5c"))["Kc>1"]


def test_a_card_gets_no_credit_for_a_hand_that_is_there_already_or_that_loses():
    said = reasons("tower-poker", "hand: Kc 7h 2s 9s Jh; face up: 5d; tower 1: 3c 3d 3h 3s | 2h 6d; tower 2: | 8c 8d")
    assert said["take"].startswith("takes 5d; three more fives are unseen; ")
    # Three kings, sevens, nines and jacks are unseen, and two twos.
    assert said["draw"].startswith("14 of the 38 unseen cards would match a card in your hand; ")
    lost = "face up: 9d; tower 1: 5c 6d 7h 8s | Ac Ad Ah As; hand: Kc Qh 2s 3s Jh"
    assert "straight" not in reasons("tower-poker", lost)["take"]
    still_open = "face up: 7h; tower 1: 5c 6d | Ac Ad Ah Ks Kd; tower 2: 2c 2d 2h |; hand: Kc Qh 9s 3s Jh"
    assert "straight" not in reasons("tower-poker", still_open)["take"]
    assert "three cards of a straight" in reasons("tower-poker", still_open.replace("Kd", "4d"))["take"]
    assert reasons("tower-poker", lost + " 4d")["4d>1"].startswith("discards 4d on tower 1, which is lost already")


def test_a_take_names_the_card_that_it_denies():
    said = reasons("tower-poker", "hand: Kc 7h 2s 9s Jh; face up: 8h; tower 1: 3c 3d | ; tower 2: | 8c 8d")
    assert said["take"].startswith("takes 8h and denies them three eights on tower 2; ")
    assert said["draw"].startswith("leaves them 8h for three eights on tower 2; ")


@pytest.mark.parametrize(
    "text",
    [
        "hand: Tc Td Th 4s 5s 8s; face up: 9s",
        "mode: split; jokers: red black; hand: Tc Td Th 4s 5s 8s; face up: 9s",
        "hand: Tc Td 4h 5h 8h 9h; face up: 9s; tower 1: 2c | 3c; tower 4: 2d | 3d",
        "hand: Tc Td 4h 5h 8h 9h; face up: 9s; tower 1: 2c | 3c; tower 4: 2d | 3d; shown: Tc",
    ],
)
def test_moves_are_twins_exactly_if_a_symmetry_of_the_view_exchanges_them(text):
    view = parse_view("tower-poker", text)
    own = [each for each in symmetries(view.mode) if (each.observation(view.observation) == view.observation).all()]
    advice = hint(view, "value")
    for move in advice:
        orbit = {int(each.actions(move.action)) for each in own}
        first = next(each for each in advice if each.action in orbit)
        assert move.same_as == (None if first is move else first.name)


@pytest.mark.parametrize(
    ("board", "twins"),
    [
        ("7 - 7" + " -" * 25, 1),
        ("7 - 5" + " -" * 25, 0),
        ("? - - 7 7" + " -" * 23, 1),
        ("7 ? - - - 7" + " -" * 22, 0),
        ("? ? - 7 - - 7" + " -" * 21, 1),
        ("? K - 7 - - 7" + " -" * 21, 0),
        ("? " * 18 + "7 2 3 4 K K 4 3 2 7", 1),
        ("? " * 18 + "7 2 3 4 K Q 4 3 2 7", 0),
    ],
)
def test_tripeaks_moves_are_twins_if_the_board_looks_the_same_from_both(board, twins):
    advice = hint(parse_view("tripeaks", f"board: {board}; open: 6; stock: 2"), "value")
    assert len(advice) == 3 and sum(each.same_as is not None for each in advice) == twins


def test_with_every_card_known_a_hint_is_exact():
    game = TriPeaks(7)
    names = [CARD_NAMES[card] for card in game.deck]
    text = f"board: {' '.join(names[:28])}; open: {names[28]}; stock: {' '.join(names[29:])}"
    for view in parse_view("tripeaks", text), TriPeaks(7, all_open=True).view():
        advice = hint(view)
        assert len(advice) > 1 and advice[0].value == solve(game).score
        for each in advice:
            (after := game.clone()).play(each.action)
            assert each.value == solve(after).score


def test_the_cards_that_are_gone_need_not_be_known_for_an_exact_answer():
    view = parse_view("tripeaks", "board: 9 - - 8 5" + " -" * 23 + "; open: 7; stock: 4 K T")
    # The eight, a draw, the five, two draws, and the peak with the board's bonus.
    assert hint(view)[0].value == solve(view).score == 10 + 10 + 110 + 250


def test_a_known_card_decides_between_two_plays():
    def advice(left, right, stock):
        board = f"{left} - {right} 5c - - - 7c" + " -" * 20
        return hint(parse_view("tripeaks", f"board: {board}; open: 6; stock: {stock}"))

    assert [advice(*covered, 2)[0].name for covered in ("4?", "?8")] == ["5c", "7c"]
    assert "turns up 4c" in advice("4", "?", 2)[0].reason
    # The next card fits only the one that is left for it.
    assert [advice("?", "?", f"{card} ?")[0].name for card in ("8", "4")] == ["5c", "7c"]
    assert "the next card is 8c, which opens a chain of one card" in advice("?", "?", "8 ?")[-1].reason


def test_any_bot_can_advise():
    def last_legal(observation, mask):
        return np.flatnonzero(mask)[-1]

    game = TowerPoker(seed=0)
    game.play("draw")
    assert hint(game.view(), last_legal)[0].action == game.legal_actions()[-1]
    assert hint(game.view(), "random") == hint(game.view(), "random")


def test_any_adviser_with_values_of_its_own_advises_the_move_that_it_rates_highest():
    class Torn(Bot):
        def act(self, view):
            return 0

        def outcome_values(self, views, keys):
            return np.tile(np.linspace(0, 1, 267), (len(views), 1))

    assert [each.name for each in hint(TowerPoker(seed=0).view(), Torn())] == ["take", "draw"]


def test_the_basic_hint_is_a_card_that_fits_or_the_stock():
    assert basic_hint(parse_view("tripeaks", PEAKS)) == 18
    assert basic_hint(parse_view("tripeaks", "board: 5c 6d 7h " + "- " * 25 + "; open: Ks; stock: 3")) == 28


@pytest.mark.parametrize(
    ("position", "cause"),
    [(TowerPoker(seed=0), "takes a view"), (TowerPoker(seed=0).view(1), "not the viewer's turn")],
    ids=["game", "waiting seat"],
)
def test_a_hint_needs_the_movers_view(position, cause):
    with pytest.raises(ValueError, match=cause):
        hint(position)


def test_a_review_finds_the_one_blunder_that_was_not_taken_back():
    game, log, blunders = TriPeaks(4), [], []
    while not game.over:
        advice = hint(game.view(), "value")
        action = advice[0].action
        if advice[0].value - advice[-1].value > 40 and len(blunders) < 2:
            blunders.append(len(log) + 1)
            if len(blunders) == 1:
                log += [advice[-1].action, UNDO]
            else:
                action = advice[-1].action
        log.append(action)
        game.play(action)
    (mistake,) = review(Record.of(game, moves=log), adviser="value")
    assert (mistake.move, mistake.number) == (blunders[1], blunders[1] - 2)
    assert {fact.rival for fact in mistake.best.facts if hasattr(fact, "rival")} <= {mistake.played.name}
    assert mistake.cost > 40


def test_a_review_claims_agreement_only_where_there_was_some():
    def summary(game, **options):
        return assess(Record.of(game), adviser="value", **options).summary()

    game = TowerPoker(deck=[8, 21, 41, 42, 45, *(card for card in range(52) if card not in (8, 21, 41, 42, 45))])
    assert summary(game) == "No move was made, so there is nothing to review."
    game.play(hint(game.view(), "value")[0].action)
    assert summary(game, seat=1) == "No move was made, so there is nothing to review."
    first, *others = hint(game.view(), "value")
    twin = next(each for each in others if each.same_as == first.name)
    close = next(each for each in others if not each.same_as and first.value - each.value < 0.005)
    for move, words in [
        (twin, "The adviser would have made the same choice at every move."),
        (close, "The adviser disagrees with one of two choices, but none cost enough to matter."),
        (others[-1], "The adviser disagrees with one of two choices, and one cost enough to matter."),
    ]:
        game.play(move.action)
        assert summary(game) == words
        game.undo()

    forced = next(game for game in map(TriPeaks, range(99)) if game.legal_actions() == [28])
    forced.play("draw")
    assert summary(forced) == "No move left a choice, so there is nothing to review."
