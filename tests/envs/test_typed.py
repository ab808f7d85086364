import itertools
import re
from itertools import pairwise

import numpy as np
import pytest

from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.entries import MAX_LENGTH
from peaktower.envs.typed import parse_view
from peaktower.evaluators import CARD_NAMES, card_names, parse_cards

PEAKS = """board: ? ? ?
       ? ? ? ? ? ?
       ? ? ? ? ? ? ? ? 4d
       7h 8d Ks 2c 5s Jd Qh 9c - -
open: 6c
stock: 22
gone: 3h 4s 5h
"""
TOWERS = """mode: split
jokers: red black
hand: As Kd 7h 7c 2s
face up: 9h
tower 1: Ah Ad | Ks
tower 3: - | Qs Xb
known: 5h
"""


def typed_tripeaks(game):
    view = game.view()
    board = [view.board.get(slot, "-") for slot in range(28)]
    words = [CARD_NAMES[card] if isinstance(card, int) else card or "?" for card in board]
    gone = set(range(52)) - {*view.unseen, *board, view.open_card}
    return (
        f"board: {' '.join(words)}; open: {CARD_NAMES[view.open_card]}; stock: {view.stock_left}; "
        f"gone: {card_names(gone)}; score: {view.score}; streak: {view.streak}"
    )


def typed_tower_poker(game):
    us, them = game.to_move, 1 - game.to_move
    lines = [f"tower {t + 1}: {card_names(game.side(us, t))} | {card_names(game.side(them, t))}" for t in range(5)]
    lines += [f"mode: {game.mode}", f"hand size: {game.settings['hand_size']}", f"hand: {card_names(game.hands[us])}"]
    lines += [f"known: {card_names(game.known[them])}", f"shown: {card_names(game.known[us])}"]
    lines += [f"face up: {CARD_NAMES[game.face_up]}"] if game.face_up is not None else []
    lines += [f"jokers: {game.jokers[us]} {game.jokers[them]}"] if game.mode != "classic" else []
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(14))
def test_every_position_of_a_game_can_be_typed(seed):
    rng = np.random.default_rng(seed)
    poker = TowerPoker(("classic", "wild", "split", "random")[seed % 4], seed=seed, hand_size=seed % 7 + 1)
    for game, typed in ((TriPeaks(seed), typed_tripeaks), (poker, typed_tower_poker)):
        while not game.over:
            view = parse_view(game.name, typed(game))
            assert np.array_equal(view.observation, game.view().observation)
            assert view.legal_actions() == game.legal_actions()
            assert np.array_equal(view.sample(rng).view().observation, view.observation)
            game.play(rng.choice(game.legal_actions()))


@pytest.mark.parametrize(("game", "text"), [("tripeaks", PEAKS), ("tower-poker", TOWERS)])
@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        str.upper,
        lambda text: text.replace(": ", " =\t"),
        lambda text: "# my game\n\n" + text.replace("\n", "  # seen\n\n"),
        lambda text: text.replace("7h ", "7♥,\u00a0").replace("face up", "face-up"),
    ],
)
def test_a_position_reads_the_same_however_it_is_typed(game, text, retype):
    assert parse_view(game, retype(text)) == parse_view(game, text)


@pytest.mark.parametrize("stock", ["stock: As ? 10 ?", "stock: 4; next: A♠, ?, T", "stock: [As, ??,\n 10, ?]"])
def test_known_cards_stay_in_their_places_but_cannot_be_played_early(stock):
    view = parse_view("tripeaks", PEAKS.replace("stock: 22", stock).replace("board: ? ?", "board: 5d (7)"))
    assert (view.board[0], view.board[1], view.stock) == (16, 5, [51, None, 8, None])
    assert view.legal_actions() == parse_view("tripeaks", PEAKS).legal_actions()
    assert "(5d)" in str(view) and "As ?? Tc ??" in str(view)
    games = [view.sample(seed) for seed in range(9)]
    assert {(game.board[0], game.board[1], *game.stock[::2]) for game in games} == {(16, 5, 51, 8)}
    assert len({game.stock[1] for game in games}) > 1 and sorted(games[0].deck) == list(range(52))


def test_a_numeral_alone_is_the_size_of_the_stock():
    stocks = [parse_view("tripeaks", PEAKS.replace("22", stock)).stock for stock in ("2", "2d", "2 3", "0")]
    assert stocks == [[None, None], [13], [13, 1], []]


def test_cards_that_are_gone_need_not_be_listed():
    view = parse_view("tripeaks", PEAKS.replace("gone: 3h 4s 5h", ""))
    assert sorted(view.sample(0).deck) == list(range(52))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("4d", "?", "nothing covers slot 17"),
        ("board: ?", "board: 7h", "repeated card: 7h"),
        ("stock: 22", "stock: As 7h", "repeated card: 7h"),
        ("stock: 22", "stock: 22 cards", "stock: give either the number of its cards or all of them; '22' is not"),
        ("stock: 22", "stock: As - 2d", "no empty places"),
        ("stock: 22", "stock:" + " ?" * 24, "at most 23 cards, not 24"),
        ("stock: 22", "stock: 1; next: As 2d", "2 cards are listed, but the stock holds 1"),
        ("stock: 22", "stock: As ?; next: As", "either here or under 'stock'"),
        ("board: ?", "board: -", "slot 0 is empty"),
        ("9c - -", "9c -", "28 slots, not 27"),
        ("open: 6c", "open: 7h", "repeated card: 7h"),
        ("open: 6c", "open: Xw", "no jokers"),
        ("open: 6c", "", "lacks 'open'"),
        ("stock: 22", "stock: 24", "stock: it must be a whole number from 0 to 23"),
        ("stock: 22", "stock: 23", "only 2 lie under the open card"),
        ("stock: 22", "stok: 22", "did you mean 'stock'"),
        ("stock: 22", "stock: 22; stock: 21", "given twice"),
        ("stock: 22", "stock: 22; streak: 3", "streak: it must be a whole number from 0 to 2"),
        ("stock: 22", "stock: 22" + " " * MAX_LENGTH, "at most"),
    ],
)
def test_an_impossible_tripeaks_position_names_its_cause(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        parse_view("tripeaks", PEAKS.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2s", "Ah", "repeated card: Ah"),
        ("2s", "Xr", "waits in reserve"),
        (" 7c 2s", "", "you hold 5 cards before your draw and 6 after it, not 3"),
        ("| Ks", "| Ks Kc", "you have placed 2 cards and the opponent 4"),
        ("Ah Ad", "Ah Ad 2c 3c 4c 5c", "five cards, not 6"),
        ("Ah Ad |", "Ah Ad", "write your side"),
        ("Xb", "Xr", "the opponent had no Xr"),
        ("| Ks", "| Xb", "the opponent had no Xb left"),
        ("red black", "red red", "red black or black red"),
        ("jokers: red black", "", "jokers: yours and the opponent's"),
        ("split", "wilder", "unknown mode"),
        ("face up: 9h", "", "face up: name one card"),
        ("known: 5h", "known: 2c 3c 4c 5c 6c 8c 9c", "holds only 6"),
        ("known: 5h", "shown: 5h", "5h is not in the hand"),
    ],
)
def test_an_impossible_tower_poker_position_names_its_cause(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        parse_view("tower-poker", TOWERS.replace(old, new))


def test_tripeaks_takes_bare_ranks_and_never_reads_one_as_a_cards_number():
    view = parse_view("tripeaks", "board: " + "? " * 18 + "8 8c 6 10 K A 2 7 7 9; open: 7; stock: 22; gone: 7")
    assert [view.board[slot] % 13 for slot in range(18, 28)] == [6, 6, 4, 8, 11, 12, 0, 5, 5, 7]
    assert (view.open_card % 13, view.legal_actions(), len(view.unseen)) == (5, [18, 19, 20, 28], 40)
    assert [view.parse_action(move) for move in ("6", "10", "k")] == [20, 21, 22]
    with pytest.raises(ValueError, match="'8' could be slot 18 or slot 19"):
        view.parse_action("8")
    assert [card % 13 for card in TriPeaks(deck="2 3 4 5 6 7 8 9 10 J Q K A " * 4).deck] == list(range(13)) * 4


@pytest.mark.parametrize(
    ("game", "text", "cause"),
    [
        ("tripeaks", "board: " + "? " * 18 + "7 7 7 7 2 3 4 5 6 8; open: 7; stock: 23", "four cards of the rank 7"),
        ("tripeaks", "board: " + "? " * 18 + "7 7 7 7 2 3 4 5 6 8; open: 12; stock: 23", "open: '12' is not a card"),
        ("tower-poker", "hand: 7 Kd 7h 7c 2s; face up: 9h", "hand: '7' is not a card"),
    ],
)
def test_a_word_that_is_no_card_is_named(game, text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_view(game, text)


def in_lines(cards, order, line_end="\n"):
    """A deal's four rows from the peaks down, its open card and its stock are the parts 0 to 5."""
    parts = [cards[start:end] for start, end in pairwise([0, 3, 9, 18, 28, 29, 52])]
    return line_end.join(" ".join(card for part in line for card in parts[int(part)]) for line in order.split())


@pytest.mark.parametrize("line_end", ["\n", "\r\n\r\n", "; "])
@pytest.mark.parametrize(
    "order", ["0 1 2 3 4 5", "3 2 1 0 4 5", "3 2 1 0 45", "3 2 1 0 5 4", "4 5 3 2 1 0", "5 0 1 2 3 4", "0123 5 4"]
)
def test_the_lines_of_a_deal_are_known_by_their_lengths(order, line_end):
    game = TriPeaks(3)
    assert TriPeaks(deck=in_lines(card_names(game.deck).split(), order, line_end)).deck == game.deck


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ("45 0 1 2 3", "put the board first"),
        ("54 0123", "put the board first"),
        ("3 2 1 04 5", "bottom row seems to come first"),
        ("34 2 1 0 5", "bottom row seems to come first"),
    ],
)
def test_a_deal_whose_parts_cannot_be_told_apart_is_refused(order, message):
    with pytest.raises(ValueError, match=message):
        TriPeaks(deck=in_lines(card_names(TriPeaks(3).deck).split(), order))


def test_a_board_may_have_its_bottom_row_first():
    lines = PEAKS.removeprefix("board:").splitlines()
    upturned = "board:" + "\n".join(lines[3::-1] + lines[4:])
    assert parse_view("tripeaks", upturned).states.tobytes() == parse_view("tripeaks", PEAKS).states.tobytes()


def test_a_deals_rows_and_cards_may_be_parted_in_any_usual_way():
    deck, ends = TriPeaks(3).deck, ["; ", ", ", "\t", "   ", "\r\n", "\u2028"]
    for row_end, last_ends, gap in itertools.product(ends, ends, [" ", ","]):
        text = in_lines(card_names(deck).split(), "3 2 1 0 4 5").replace(" ", gap)
        *rows, open_card, stock = text.splitlines()
        if gap != "," or ", " not in (row_end, last_ends):
            assert TriPeaks(deck=last_ends.join([row_end.join(rows), open_card, stock])).deck == deck


def test_cards_need_no_spaces():
    for game, text in (("tripeaks", PEAKS), ("tower-poker", TOWERS), ("tower-poker", TOWERS.replace("Xb", "X"))):
        joined = re.sub(r"(?<=[2-9TJQKA][cdhs]) (?=[2-9TJQKAX])", "", text)
        assert joined != text and parse_view(game, joined).states.tobytes() == parse_view(game, text).states.tobytes()
    deck = TowerPoker(seed=1).deck
    assert TowerPoker(deck=card_names(deck).replace(" ", "")).deck == deck
    ranks = "".join(CARD_NAMES[card][0] for card in deck).replace("T", "10")
    assert [card % 13 for card in TriPeaks(deck=ranks).deck] == [card % 13 for card in deck]
    assert card_names(parse_cards("10♥\ufe0fasKDXr 2c")) == "Th As Kd Xr 2c"


@pytest.mark.parametrize("text", ["AsK", "AsKx", "23", "jack"])
def test_a_word_that_is_only_partly_cards_is_refused_whole(text):
    with pytest.raises(ValueError, match=f"'{text}' is not a card"):
        parse_view("tripeaks", PEAKS.replace("3h 4s 5h", text))
