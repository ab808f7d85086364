import json
import os

import numpy as np
import pytest

from peaktower.agents import best_response
from peaktower.arena import Sprt, Workers, match, measure, read_frames, tournament
from peaktower.arena.statistics.elo import expected_score
from peaktower.arena.statistics.scales import Scale
from peaktower.envs.games import TOWER_POKER

HERE = {"workers": 0, "progress": False}


def nonsense(observations, masks):
    return np.zeros(masks.shape), np.sin(observations @ np.arange(observations.shape[1]))


def points_at_random(observations, masks):
    logits, values = nonsense(observations, masks)
    return logits, 50 * values


def width(estimate):
    return estimate.high - estimate.low


def assert_true(estimates, truth, doubt=0.0):
    """No bias, and 95% coverage. `doubt` is the standard error of the truth itself."""
    values = np.array([estimate.value for estimate in estimates])
    assert abs(values.mean() - truth) < 3 * np.hypot(values.std() / np.sqrt(len(values)), doubt)
    covered = np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])
    assert covered >= 0.95 - 2.5 * np.sqrt(0.95 * 0.05 / len(values))


@pytest.mark.manual
@pytest.mark.parametrize("adjust", [True, nonsense], ids=["shipped", "bad"])
@pytest.mark.parametrize("strong", [True, False], ids=["strong", "random"])
def test_adjusted_scores_hold_the_exact_value_of_a_small_variant(adjust, strong):
    response = best_response("random", variant="tiny")
    bots, truth = (response.bot, "random")[:: 1 if strong else -1], 0.5 + response.exploitability / 2 * (2 * strong - 1)
    options = {"variant": "tiny", "deal_set": "seeded", "deals": 20 if adjust is True else 60, "adjust": adjust}
    assert_true([measure("tower-poker", *bots, seed=seed + 1000 * strong, **options) for seed in range(50)], truth)


@pytest.mark.manual
@pytest.mark.parametrize(
    ("game", "bots", "adjust", "deals", "runs"),
    [
        ("tripeaks", ["random"], True, 20, 40),
        ("tripeaks", ["heuristic"], True, 20, 60),
        ("tripeaks", ["heuristic"], points_at_random, 20, 60),
        ("tower-poker", ["heuristic", "greedy"], nonsense, 20, 40),
        ("tower-poker", ["random", "greedy@noise=0.8"], True, 3, 12),
        ("tower-poker", ["heuristic", "greedy"], True, 3, 12),
    ],
)
def test_adjusted_scores_hold_the_value_of_a_long_match(game, bots, adjust, deals, runs):
    truth = measure(game, *bots, deals=100_000 if game == "tripeaks" else 2000)
    estimates = [measure(game, *bots, deals=deals, deal_set="seeded", seed=seed, adjust=adjust) for seed in range(runs)]
    assert_true(estimates, truth.value, width(truth) / 4)


def test_a_tripeaks_match_gives_both_figures_and_their_worth():
    result = match("tripeaks", "heuristic", "greedy", deals=100, adjust=True, **HERE)
    plain, (first, second) = match("tripeaks", "heuristic", "greedy", deals=100, **HERE), result.bots
    assert (result.mean, second.difference, plain.adjusted) == (plain.mean, plain.bots[1].difference, None)
    assert result.adjusted == first.adjusted and width(first.adjusted) < width(first.score) / 2 and first.worth > 5
    assert second.adjusted_difference.value == pytest.approx(second.adjusted.value - first.adjusted.value)
    assert f"{first.adjusted:.1f}" in repr(result) and f"{100 * first.worth:,.0f}" in repr(result)
    assert json.loads(json.dumps(result.as_json()))["bots"][0]["adjusted"] == first.adjusted.as_json()


@pytest.mark.parametrize(("game", "bots"), [("tripeaks", ["greedy"]), ("tower-poker", ["heuristic", "greedy"])])
def test_match_measure_and_frames_agree(game, bots):
    result = match(game, *bots, deals=3, adjust=True, **HERE)
    assert measure(game, *bots, deals=3, deal_set="seeded", adjust=True) == result.adjusted
    games = result.frames("value").games
    own = (
        games["adjusted"] if game == "tripeaks" else games["adjusted"].where(games.bot_0 == bots[0], 1 - games.adjusted)
    )
    assert own.mean() == pytest.approx(result.adjusted.value, abs=1e-3) != result.score


def test_an_adjusted_interval_ends_where_scores_do():
    result = match("tower-poker", "heuristic", "random", deals=2, adjust=True, **HERE)
    assert result.adjusted.high == max(result.adjusted.value, 1) and result.adjusted.low < 0.9
    assert ("can lie outside" in str(result)) == (result.adjusted.value > 1)


def test_a_bot_scores_a_half_against_itself():
    result = match("tower-poker", "greedy", "greedy", deals=20, adjust=nonsense, sprt=300, **HERE)
    assert (result.adjusted.value, result.worth, result.verdict) == (0.5, 1, "rejected")


@pytest.mark.filterwarnings("ignore::peaktower.arena.ForfeitWarning")
def test_a_game_that_takes_its_worker_down_keeps_its_moves_and_its_luck(tmp_path):
    def play(give_up, **options):
        def bot(view):
            return give_up() if len(view.history) == 20 else view.legal_actions()[0]

        result = match("tripeaks", bot, deals=1, adjust=nonsense, **options)
        return result.adjusted.value, result.frames().moves.action.tolist()

    adjusted, moves = play(lambda: os._exit(7), workers=1, records=tmp_path)
    assert (adjusted, moves) == play(lambda: 1 / 0, workers=0) and adjusted and len(moves) == 20
    assert read_frames(tmp_path).moves.action.tolist() == moves


def test_workers_and_resuming_change_nothing(tmp_path):
    def play(**options):
        return match("tower-poker", "greedy", "random", variant="tiny", deals=12, block_size=3, **options)

    first = play(adjust=nonsense, out=tmp_path, **HERE)
    assert play(adjust=nonsense, out=tmp_path, resume=True, **HERE).adjusted == first.adjusted != first.mean
    with Workers(1) as workers:
        assert play(adjust=nonsense, workers=workers).adjusted == first.adjusted
    with pytest.raises(ValueError, match="it had adjust True, not False"):
        play(out=tmp_path, resume=True, **HERE)


@pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])
def test_a_tournament_gives_adjusted_ratings_beside_the_raw_ones(game, tmp_path):
    options = {"deals": 60, "adjust": True} if game == "tripeaks" else {"deals": 10, "adjust": nonsense}
    result = tournament(game, ["heuristic"], out=tmp_path, **options, **HERE)
    assert result.ratings == tournament(game, ["heuristic"], deals=options["deals"], **HERE).ratings
    score = result.adjusted.head_to_head["heuristic", "greedy"]
    if game == "tripeaks":
        assert width(score) < width(result.head_to_head["heuristic", "greedy"]) and result.worth > 1.2
    else:
        assert score == match(game, "heuristic", "greedy", **options, **HERE).adjusted
    assert f"{score:.1%}" in repr(result) and "adjusted_elo_low" in (tmp_path / "ratings.csv").read_text()
    assert json.loads((tmp_path / "results.json").read_text())["adjusted"]["head_to_head"]


@pytest.mark.parametrize(("elo", "wrong"), [(0, "accepted"), (40, "rejected")])
def test_the_sequential_test_on_adjusted_scores_keeps_its_error_rates(elo, wrong):
    rng, scale, test, verdicts = np.random.default_rng(0), Scale.of(TOWER_POKER, adjusted=True), Sprt(0, 40), []
    for _ in range(400):
        mean, verdict = scale.mean(), "undecided"
        while verdict == "undecided":
            # Most deals leave little unexplained, and a few leave much.
            errors = rng.normal(0, np.where(rng.random(1 + mean.count // 16) < 0.25, 0.33, 0.06))
            mean.add(np.rint((expected_score(elo) + errors) / scale.unit))
            verdict = test.verdict_at(test.normal_ratio(mean, scale.unit))
        verdicts.append(verdict)
    assert verdicts.count(wrong) <= 0.065 * len(verdicts)


def test_a_senseless_judge_is_refused_before_any_game():
    with pytest.raises(ValueError, match="adjust is True, False, or an evaluator"):
        match("tripeaks", "greedy", adjust=1, **HERE)
    with pytest.raises(ValueError, match="must return logits and values"):
        match("tripeaks", "greedy", adjust=lambda observations, masks: masks, **HERE)
