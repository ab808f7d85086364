import numpy as np
import pytest

from peaktower.agents import basic_hint, hint, load
from peaktower.agents.review import review
from peaktower.agents.tower_poker import value
from peaktower.agents.weights import SHIPPED, SavedWeights
from peaktower.arena import Workers
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.records import UNDO, Record
from peaktower.envs.typed import parse_view
from peaktower.experiments.calibration import fit_correction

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
        assert values[1:] == sorted(values[1:], reverse=True)
        assert game.name != "tripeaks" or values[0] == max(values)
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


def test_a_hint_gives_the_advisers_own_move_and_its_networks_own_values():
    game, bot, outranked = TowerPoker("wild", seed=1), load("tower-poker", "value"), 0
    while not game.over:
        work = np.zeros(1, value.WORKSPACE)[0]
        count = value.rate_moves(bot.network[0], work, game.view().state)
        own = dict(zip(work["action"][:count].tolist(), work["estimate"][:count, 0].tolist(), strict=True))
        advice = hint(game.view(), bot)
        assert {each.action: each.value for each in advice} == own and advice[0].action == bot.act(game.view())
        outranked += advice[0].value < max(own.values())
        game.play(advice[0].action)
    assert outranked


def test_a_correction_belongs_to_the_weights_that_it_was_fitted_to(tmp_path):
    weights, view = (
        SavedWeights.load("tower-poker", SHIPPED / "tower-poker" / "value-v1"),
        TowerPoker("wild", seed=0).view(),
    )
    shipped = weights.description.tower_correction
    weights.description.tower_correction = None
    weights.save(tmp_path)
    _, (_, *outputs) = load("tower-poker", tmp_path).rate(view, 0)[0]
    for adviser in tmp_path, load("tower-poker", "best", values=tmp_path, samples=1):
        assert hint(view, adviser)[0].tower_chances == pytest.approx(outputs)
    odds = (np.array(outputs) / (1 - np.array(outputs))) ** 0.89 / np.exp(0.06 + 0.27)
    assert hint(view, "value")[0].tower_chances == pytest.approx(odds / (1 + odds))

    fitted = fit_correction(str(tmp_path), 60, Workers(0))
    assert load("tower-poker", tmp_path).correction == fitted
    assert fitted.chances(view.state, outputs) == pytest.approx(shipped.chances(view.state, outputs), abs=0.05)


def test_tripeaks_reasons():
    assert reasons("tripeaks", PEAKS) == {
        "7h": "starts a chain of 3",
        "5s": "starts a chain of 2",
        # Of the 42 unseen cards, only the three twos have no neighbour on the board.
        "draw": "passes over two cards that would fit; the next card opens a play 93% of the time",
    }


def test_tower_poker_reasons():
    position = "hand: Kc 7h 7c 2s 3s Ah; face up: 9h; tower 1: Kd Ks Qd Qs | 2h 5d {} ; tower 2: 7d | Jc 4c"
    said = reasons("tower-poker", position.format("9c"))
    assert said["Kc>1"] == "completes a full house, which their side can no longer beat"
    assert said["2s>1"] == "completes two pair, which their side can still beat"
    assert said["7h>2"] == "makes a pair of sevens, with 1 more in the hand and 1 to be drawn"
    assert said["Ah>3"] == "opens tower 3 with aces, with 3 more to be drawn"
    assert reasons("tower-poker", position.format("5c"))["Kc>1"].endswith("can still beat")


def test_any_bot_can_advise():
    def last_legal(observation, mask):
        return np.flatnonzero(mask)[-1]

    game = TowerPoker(seed=0)
    game.play("draw")
    assert hint(game.view(), last_legal)[0].action == game.legal_actions()[-1]
    assert hint(game.view(), "random") == hint(game.view(), "random")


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
    assert mistake.move == blunders[1]
    assert mistake.cost > 40
