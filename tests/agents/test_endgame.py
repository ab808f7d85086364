"""The tower poker endgame against plain minimax."""

import numpy as np
import pytest

from peaktower.agents import load
from peaktower.agents.tower_poker.endgame import UNSOLVED, exact_result, new_workspace, solve_endgame
from peaktower.envs import TowerPoker, TriPeaks

NODES = 10**7


def minimax(game, seat, seen):
    if game.over:
        return {seat: 1, None: 0.5}.get(game.winner, 0)
    key = (game.state["side"].tobytes(), game.state["hand"].tobytes(), game.face_up)
    if key not in seen:
        seen[key] = (max if game.to_move == seat else min)(results(game, seat, seen).values())
    return seen[key]


def results(game, seat, seen):
    found = {}
    for action in game.legal_actions():
        after = game.clone()
        after.play(action)
        found[action] = minimax(after, seat, seen)
    return found


def with_turns_left(turns, player, seed, **settings):
    game, bot = TowerPoker(seed=seed, **settings), load("tower-poker", player, seed)
    while not game.over and game.state["height"].sum() < 50 - turns:
        game.play(bot.act(game.view()))
    return game


@pytest.mark.parametrize(
    ("mode", "hand_size", "turns"),
    [("classic", 1, 4), ("wild", 1, 3), ("split", 2, 4), ("classic", 5, 5), ("wild", 5, 4), ("random", 7, 4)],
)
def test_it_agrees_with_minimax(mode, hand_size, turns):
    """With small hands, the last turns still have draws."""
    solved = 0
    for seed in range(12):
        player = "heuristic" if seed % 2 else "greedy"
        game = with_turns_left(turns, player, seed, mode=mode, hand_size=hand_size, full_board=seed % 3 == 0)
        if not game.over:
            expected = results(game, game.to_move, {})
            assert solve_endgame(game) == expected
            solved += 1
    assert solved >= 6


def test_a_result_is_the_best_of_the_results_one_move_on():
    """Deeper than minimax can go in a test, where the table and the bounds do the most."""
    work, mattered = new_workspace(), 0
    for seed in range(15):
        game = with_turns_left(11, "heuristic", seed, mode="classic")
        while not game.over:
            found = solve_endgame(game, NODES)
            assert exact_result(game.state, game.to_move, work, NODES) == max(found.values())
            assert exact_result(game.state, 1 - game.to_move, work, NODES) == 1 - max(found.values())
            mattered += len(set(found.values())) > 1
            game.play(max(found, key=found.get))
    assert mattered > 15


def test_a_tied_tower_can_make_a_draw():
    # With hands of one, each player gets the same ranks in two suits of their own, and lays them alike.
    ours = [13 * suit + rank for rank in range(13) for suit in (0, 1)]
    game = TowerPoker(deck=[ours[0], ours[0] + 26, 51, *(c + s for c in ours[1:] for s in (0, 26))][:52], hand_size=1)
    for turn in range(48):
        game.play("draw")
        game.play(2 + 5 * (ours[turn // 2] + 26 * (turn % 2)) + turn // 10)
    assert game.points == (2, 2)
    assert solve_endgame(game) == results(game, 0, {})
    assert 0.5 in solve_endgame(game).values()


def test_a_view_is_solved_once_it_fixes_the_deal():
    game = with_turns_left(9, "heuristic", 1, mode="wild")
    assert game.hidden_left == 0
    game.play("take")
    assert solve_endgame(game.view()) == solve_endgame(game)
    with pytest.raises(ValueError, match="not the viewer's turn"):
        solve_endgame(game.view(1 - game.to_move))
    for view in (game.view("spectator"), TowerPoker(seed=1).view()):
        with pytest.raises(ValueError, match="once the hidden deck is empty"):
            solve_endgame(view)


def test_the_node_limit_gives_no_answer_rather_than_a_wrong_one():
    assert solve_endgame(TowerPoker(seed=1), nodes=1000) == {0: None, 1: None}
    used, game = new_workspace(), with_turns_left(10, "heuristic", 1, mode="wild")
    truth = exact_result(game.state, 0, used, NODES)
    limits = np.geomspace(1, NODES, 30).astype(int).tolist()
    answers = [exact_result(game.state, 0, used, nodes) for nodes in limits]
    assert set(answers) == {UNSOLVED, truth}
    assert answers == [exact_result(game.state, 0, new_workspace(), nodes) for nodes in limits]


def test_another_game_is_refused():
    with pytest.raises(ValueError, match="tower poker, not a TriPeaks"):
        solve_endgame(TriPeaks(0))
