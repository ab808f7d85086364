import random

import pytest

from peaktower.envs import IllegalActionError, TriPeaks
from peaktower.evaluators import parse_cards

DRAW = 28
BELOW = {0: (3, 4), 1: (5, 6), 2: (7, 8), 3: (9, 10), 4: (10, 11), 5: (12, 13), 6: (13, 14), 7: (15, 16), 8: (16, 17)}
BELOW |= {slot: (slot + 9, slot + 10) for slot in range(9, 18)}


class Model:
    """The rules in plain Python, sharing nothing with the engine."""

    def __init__(self, deck):
        self.board, self.open_card, self.stock = dict(enumerate(deck[:28])), deck[28], deck[29:]
        self.score = self.streak = 0

    def face_up(self):
        return [slot for slot in self.board if not any(cover in self.board for cover in BELOW.get(slot, ()))]

    def legal(self):
        fits = [slot for slot in self.face_up() if (self.board[slot] - self.open_card) % 13 in (1, 12)]
        return fits + [DRAW] * bool(self.stock) if self.board else []

    def play(self, action):
        if action == DRAW:
            self.open_card, self.streak = self.stock.pop(0), 0
            return
        self.open_card = self.board.pop(action)
        self.score += 10 + 5 * self.streak + 100 * (action in (0, 1, 2))
        self.score += 0 if self.board else 250 + 25 * len(self.stock)
        self.streak += 1


def test_whole_games_follow_the_plain_model():
    rng, endings = random.Random(0), set()
    for seed in range(300):
        game = TriPeaks(seed)
        model = Model(game.deck)
        while True:
            view, legal, face_up = game.view(), model.legal(), model.face_up()
            assert game.legal_actions() == view.legal_actions() == legal
            assert (game.board, game.stock, game.face_up_slots) == (model.board, model.stock, face_up)
            assert view.board == {slot: card if slot in face_up else None for slot, card in model.board.items()}
            assert set(view.unseen) == {*model.stock, *model.board.values()} - set(view.board.values())
            for position in (game, view):
                facts = position.open_card, position.score, position.streak, position.stock_left, position.over
                assert facts == (model.open_card, model.score, model.streak, len(model.stock), not legal)
            with pytest.raises(IllegalActionError):
                game.play(rng.choice([action for action in range(29) if action not in legal]))
            if not legal:
                break
            # Drawing too freely would never clear a board.
            action = rng.choice(legal[:-1] if legal[:-1] and rng.random() < 0.9 else legal)
            game.play(action)
            model.play(action)
        endings.add((game.cleared, bool(game.stock_left)))
    assert endings == {(True, True), (True, False), (False, False)}


def ladder():
    """A deck whose slots from 27 down to 0 each hold the next rank, round the corner from the ace."""
    climb = list(range(29))
    return [*reversed(climb[1:]), climb[0], *range(29, 52)]


def test_a_perfect_game_scores_3295():
    game, scores = TriPeaks(deck=ladder()), []
    for slot in reversed(range(28)):
        game.play(slot)
        scores.append(game.score)
    assert scores[:4] == [10, 25, 45, 70]
    assert scores[25] - scores[24] == 135 + 100
    assert game.score == 28 * 10 + 5 * sum(range(28)) + 3 * 100 + 250 + 23 * 25 == 3295
    assert game.over and game.cleared and game.legal_actions() == []


def test_a_draw_is_free_while_a_card_fits_and_ends_the_streak():
    game = TriPeaks(deck=ladder())
    for move in ("3c", "4c", "5c", "draw"):  # the stock's 5h takes the place of 5c
        game.play(move)
    assert (game.score, game.streak, game.stock_left) == (45, 0, 22)
    game.play("6c")
    assert game.score == 55
    game.undo()
    game.undo()
    assert (game.score, game.streak, game.stock_left) == (45, 3, 23)


@pytest.mark.parametrize(
    ("seed", "deck"),
    [
        (
            7,
            "7d Qh Jh 5c Th 2d 6d 2h 4s 3h 5h Qc 5d Ks 3d 9s 8c Jc Kc Ad 8h Tc Ac 8d 9d 3s "
            "Td 7h Kd 6s 4h Qs 2c 3c 6c 7s 2s 8s 4d 9c 9h 7c Jd Ah Js 6h As 4c Ts Qd Kh 5s",
        ),
        (
            2**70,
            "Ad 4d 6s 9c Ks 5d 4h 7s 5c 2d 3h Kd 8s Qd 4c 5s 2c Ts Th 8h 8d 6d 7h Ah Kh 2h "
            "Js 9d Qs 3s Td Jc 7d Jh 4s 8c 9h 2s 6h 6c Tc Qh Qc Ac Jd 9s 3d 3c 5h 7c As Kc",
        ),
    ],
)
def test_a_seed_never_changes_its_deal(seed, deck):
    assert TriPeaks(seed).deck == parse_cards(deck)


def test_with_all_cards_open_a_view_hides_nothing():
    game = TriPeaks(1, all_open=True)
    view = game.view()
    assert (view.board, view.stock, view.sample(0).deck) == (game.board, game.stock, game.deck)
    assert view.legal_actions() == TriPeaks(1).legal_actions()


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        (27, "slot 27 is empty"),
        (0, "slot 0 is covered"),
        ("slot 20", "Tc is not one rank above or below 3c"),
        ("As", "As is not face up"),
        ("26", "a slot or a card"),
        ("fold", "is not a card"),
    ],
)
def test_a_bad_move_names_the_cause(move, cause):
    game = TriPeaks(deck=ladder())
    game.play(27)
    with pytest.raises(ValueError, match=cause):
        game.play(move)
    assert game.history == [27]
