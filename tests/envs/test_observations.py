from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.tower_poker import observation as tower_poker
from peaktower.envs.tripeaks import observation as tripeaks

DOCS = Path(__file__).parents[2] / "docs"


def positions(game, seed):
    rng = np.random.default_rng(seed)
    yield game
    while not game.over:
        actions = game.legal_actions()
        # In TriPeaks, drawing only now and then gets further up the board.
        game.play(actions[0] if game.name == "tripeaks" and rng.random() < 0.9 else rng.choice(actions))
        yield game


def decoded(view, **options):
    return view.layout(**options).decode(view.observe(**options))


def ones(plane):
    assert set(plane.ravel().tolist()) <= {0, 1}
    return plane.nonzero()[0].tolist()


@pytest.mark.parametrize("all_open", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_tripeaks_position_can_be_read_back(seed, all_open):
    open_ranks = []
    for game in positions(TriPeaks(seed, all_open=all_open), seed):
        view = game.view()
        seen, base = decoded(view, history=True), view.open_card % 13
        open_ranks.append(base)
        assert (ones(seen["present"]), ones(seen["face_up"])) == (list(view.board), view.face_up_slots)
        assert ones(seen["open_rank"]) == [base]
        for slot in range(28):
            card = view.board.get(slot)
            assert ones(seen["slot_rank"][slot]) == ([] if card is None else [(card - base) % 13])
        for field, cards in ("unseen_ranks", view.unseen), ("face_up_ranks", map(view.board.get, view.face_up_slots)):
            assert Counter(dict(enumerate(seen[field].tolist()))) == Counter((card - base) % 13 for card in cards)
        assert (seen["stock_left"], seen["streak"]) == (game.stock_left, game.streak)
        assert 100 * int(seen["score_hundreds"]) + int(seen["score_rest"]) == game.score
        assert [action - 1 for action in seen["move_action"] if action] == game.history
        assert [rank - 1 for rank in (seen["first_open_rank"], *seen["move_rank"]) if rank] == open_ranks
        if all_open:
            stock = [[(card - base) % 13] for card in game.deck[52 - game.stock_left :]]
            assert list(map(ones, seen["stock_rank"])) == stock + [[]] * (23 - game.stock_left)


@pytest.mark.parametrize("all_open", [False, True])
def test_the_lookahead_follows_chains_of_visible_cards(all_open):
    def chain(game, slot, visible):
        game = game.clone()
        game.play(slot)
        return 1 + max((chain(game, then, visible) for then in game.legal_actions() if then in visible), default=0)

    for game in positions(TriPeaks(2, all_open=all_open), 0):
        seen = decoded(game.view(), lookahead=True)
        visible = [slot for slot, card in game.view().board.items() if card is not None]
        playable = [slot for slot in game.legal_actions() if slot < 28]
        assert seen["chain"].tolist() == [chain(game, slot, visible) if slot in playable else 0 for slot in range(28)]
        for slot in playable:
            after = game.clone()
            after.play(slot)
            assert seen["turns_up"][slot] == len({*after.face_up_slots} - {*game.face_up_slots})


@pytest.mark.parametrize("mode", ["classic", "wild", "split"])
@pytest.mark.parametrize("seat", [0, 1])
def test_a_tower_poker_position_can_be_read_back(mode, seat):
    moves, before = [], None
    for game in positions(TowerPoker(mode, seed=seat, hand_size=7, full_board=True), seat):
        seen = decoded(game.view(seat), history=True)
        assert ones(seen["hand"]) == game.hands[seat]
        assert ones(seen["face_up"]) == ([] if game.face_up is None else [game.face_up])
        assert (seen["hidden_left"], seen["placing"], seen["seat"]) == (game.hidden_left, game.placing, seat)
        assert seen["to_move"] == (game.to_move == seat and not game.over)
        for player, owner in enumerate([seat, 1 - seat]):
            assert ones(seen["known"][player]) == game.known[owner]
            assert seen["hand_count"][player] == game.hand_counts[owner]
            assert seen["joker_red"][player] == (game.jokers[owner] in ("wild", "red"))
            assert seen["joker_black"][player] == (game.jokers[owner] in ("wild", "black"))
            assert seen["joker_in_reserve"][player] == game.jokers_in_reserve[owner]
            for tower in range(5):
                cards, hand = game.side(owner, tower), game.side_hand(owner, tower)
                assert ones(seen["side"][player, tower]) == sorted(card for card in cards if card < 52)
                assert seen["joker_on_side"][player, tower] == any(card >= 52 for card in cards)
                assert seen["height"][player, tower] == len(cards)
                assert seen["category"][player, tower] == (hand.category + 1 if hand else 0)
                assert seen["half_points"][player, tower] == 2 * game.tower_points(tower)[owner]
        if before:
            action, (card, tower) = game.history[-1], divmod(game.history[-1] - 2, 5)
            kind_and_card = (1 + action, 1 + before.face_up) if action < 2 else (3 + tower, 1 + card)
            moves.append((1 + (before.to_move != seat), *kind_and_card))
        history = zip(seen["move_player"], seen["move_kind"], seen["move_card"], strict=True)
        assert [move for move in history if any(move)] == moves
        before = game.clone()


@pytest.mark.parametrize(
    ("page", "layout"),
    [
        ("tripeaks.md", tripeaks.layout(all_open=True, lookahead=True, history=True, afterstates=True)),
        ("tower-poker.md", tower_poker.layout(recall=True, afterstates=True)),
    ],
)
def test_the_manuals_tables_are_current(page, layout):
    text = (DOCS / page).read_text(encoding="utf-8")
    for block in layout.blocks:
        expected = f"{block.record.itemsize} numbers:\n\n{block.table()}\n\n"
        assert expected in text, f"docs/{page} should have:\n{expected}"
