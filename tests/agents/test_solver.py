"""The TriPeaks solver against a plain memoised search over the engine."""

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.tripeaks.solver import highest_scores, solve
from peaktower.arena.contests.deals import Deals
from peaktower.envs import TowerPoker, TriPeaks


def plain_search(game, seen):
    """The most points still to come, and the fewest moves that clear the board."""
    if game.over:
        return 0, 0 if game.cleared else np.inf
    key = (int(game.state["board"]), game.open_card % 13, game.stock_left, game.streak)
    if key not in seen:
        options = []
        for action in game.legal_actions():
            after = game.clone()
            after.play(action)
            points, moves = plain_search(after, seen)
            options.append((after.score - game.score + points, moves + 1))
        seen[key] = max(points for points, _ in options), min(moves for _, moves in options)
    return seen[key]


def after_greedy(seed, moves):
    game, bot = TriPeaks(seed), load("tripeaks", "greedy", seed)
    while not game.over and len(game.history) < moves:
        game.play(bot.act(game.view()))
    return game


def test_it_agrees_with_a_plain_search_from_the_middle_of_a_game():
    verdicts, streaks = set(), set()
    for seed in range(40):
        game = after_greedy(seed, 25 + seed % 20)
        points, moves = plain_search(game, {})
        highest, shortest = solve(game), solve(game, "clear")
        assert highest.score == game.score + points
        assert (len(shortest.actions) if shortest else np.inf) == moves
        verdicts.add(shortest is None)
        streaks.add(game.streak)
    assert verdicts == {True, False} and max(streaks) > 2


@pytest.mark.parametrize("goal", ["score", "clear"])
def test_a_line_plays_to_the_end_with_its_score(goal):
    for seed in range(10):
        game = TriPeaks(seed)
        solution = solve(game, goal)
        assert game.history == []
        for played, action in enumerate(solution.actions):
            if goal == "score" and played % 10 == 5:
                assert solve(game).score == solution.score
            game.play(action)
        assert (game.over, game.score, game.cleared) == (True, solution.score, solution.cleared)
        assert solve(game, goal).actions == []


def test_one_chain_through_the_whole_board_scores_the_most_that_a_game_can():
    chain = list(range(29))
    deck = chain[:0:-1] + chain[:1] + list(range(29, 52))
    assert solve(TriPeaks(deck=deck)).score == 3295
    assert len(solve(TriPeaks(deck=deck), "clear").actions) == 28


def test_many_deals_at_once():
    deals = Deals("tripeaks", 3)
    assert highest_scores(deals.states(range(3))).tolist() == [solve(deals[deal]).score for deal in range(3)]


def test_a_view_serves_only_when_it_hides_nothing():
    assert solve(TriPeaks(3, all_open=True).view()) == solve(TriPeaks(3))
    with pytest.raises(ValueError, match="needs every card"):
        solve(TriPeaks(3).view())


def test_bad_requests_name_their_cause():
    with pytest.raises(ValueError, match="unknown goal 'win'"):
        solve(TriPeaks(3), "win")
    with pytest.raises(ValueError, match="not a TowerPoker"):
        solve(TowerPoker(seed=3))
