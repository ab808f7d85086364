"""Puzzles against plain models, their files, and quizzes."""

import functools
import hashlib
import itertools
import json

import pytest

from peaktower.agents import ChatBot, UnavailableError
from peaktower.arena import match
from peaktower.arena.puzzles import Puzzle, make_puzzles, puzzle_reward, quiz, read_puzzles, write_puzzles
from peaktower.envs import Bot
from peaktower.envs.text import prompt
from peaktower.envs.typed import parse_view

KINDS = {
    "few unknown": ("tripeaks", {}),
    "open": ("tripeaks", {"all_open": True}),
    "last cards": ("tower-poker", {"mode": "split"}),
    "short hands": ("tower-poker", {"hand_size": 2}),
    "tiny": ("tower-poker", {"variant": "tiny"}),
    "small": ("tower-poker", {"variant": "small", "mode": "wild"}),
    "open hands": ("tower-poker", {"variant": "tiny", "open_hands": "both"}),
    "deep deck": ("tower-poker", {"towers": 1, "side_size": 2, "ranks": 4, "suits": 2, "hand_size": 1}),
}
BELOW = {0: (3, 4), 1: (5, 6), 2: (7, 8), 3: (9, 10), 4: (10, 11), 5: (12, 13), 6: (13, 14), 7: (15, 16), 8: (16, 17)}
BELOW |= {slot: (slot + 9, slot + 10) for slot in range(9, 18)}


@functools.cache
def made(kind, count=8, deal_set="test"):
    game, settings = KINDS[kind]
    return list(make_puzzles(game, count, deal_set=deal_set, **settings))


def plain_tripeaks(view):
    """Expectimax on ranks in plain Python, sharing nothing with the engine. An unknown card is None."""

    def uncovered(board):
        return [slot for slot in board if not any(cover in board for cover in BELOW.get(slot, ()))]

    def ranks(cards):
        return tuple(None if card is None else card % 13 for card in cards)

    @functools.cache
    def best(board, top, stock, streak, unseen):
        cards = dict(board)
        turning = next((slot for slot in uncovered(cards) if cards[slot] is None), None)
        if top is not None and turning is None:
            return max(values(cards, top, stock, streak, unseen).values(), default=0)
        total = 0
        for place, rank in enumerate(unseen):
            shown = (board, rank) if top is None else (tuple((cards | {turning: rank}).items()), top)
            total += best(*shown, stock, streak, unseen[:place] + unseen[place + 1 :])
        return total / len(unseen)

    def values(cards, top, stock, streak, unseen):
        found = {28: best(tuple(cards.items()), stock[0], stock[1:], 0, unseen)} if stock else {}
        for slot in uncovered(cards):
            if (cards[slot] - top) % 13 in (1, 12):
                rest = tuple(each for each in cards.items() if each[0] != slot)
                to_come = best(rest, cards[slot], stock, streak + 1, unseen) if rest else 250 + 25 * len(stock)
                found[slot] = 10 + 5 * streak + 100 * (slot < 3) + to_come
        return found

    board, unseen = dict(zip(view.board, ranks(view.board.values()), strict=True)), tuple(sorted(ranks(view.unseen)))
    found = values(board, view.open_card % 13, ranks(view.stock), view.streak, unseen)
    return {action: view.score + points for action, points in found.items()}


def plain_tower_poker(view, habit):
    """Each player chooses on its own view, over all deals that fit. An opponent who must guess plays by `habit`."""
    seat = view.to_move

    def deals(seen):
        for deck in itertools.permutations(seen.unseen, seen.hidden_left):
            game = seen.sample(0)
            game.state["deck"][52 - len(deck) :] = deck
            held = sum(1 << card for card in set(seen.unseen) - set(deck))
            game.state["hand"][1 - seen.to_move] = seen.state["hand"][1 - seen.to_move] | held
            yield game

    def after(game, action):
        (game := game.clone()).play(action)
        return game

    def values(seen):
        key = (seen.state["side"].tobytes(), seen.state["hand"].tobytes(), seen.face_up, seen.to_move)
        if key not in known:
            games = list(deals(seen))
            known[key] = {a: sum(result(after(game, a)) for game in games) / len(games) for a in seen.legal_actions()}
        return known[key]

    def result(game):
        if game.over:
            return {seat: 1, None: 0.5}.get(game.winner, 0)
        if game.to_move != seat and game.hidden_left and game.variant.open_hands != "both":
            return result(after(game, habit(game.legal_actions())))
        found = values(game.view())
        choice = (max if game.to_move == seat else min)(found, key=found.get)
        return result(after(game, choice)) if game.hidden_left else found[choice]

    known = {}
    return values(view)


def check_against_plain_models(puzzles):
    for puzzle in puzzles:
        view = parse_view(puzzle.game, puzzle.position)
        if puzzle.game == "tripeaks":
            assert puzzle.action_values == pytest.approx(plain_tripeaks(view))
        else:
            # The values hold whatever an opponent would make of a card that it cannot see.
            assert puzzle.action_values == pytest.approx(plain_tower_poker(view, min))
            assert not view.hidden_left or puzzle.action_values == pytest.approx(plain_tower_poker(view, max))


def smallest(puzzles, count):
    """A plain model is slow."""

    def cards_to_come(puzzle):
        view = puzzle.view()
        if puzzle.game == "tripeaks":
            return len(view.board) + view.stock_left + 3 * puzzle.hidden
        return sum(view.hand_counts) + 2 * view.hidden_left + sum(view.jokers_in_reserve)

    return sorted(puzzles, key=cards_to_come)[:count]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "last cards"])
def test_the_values_are_those_of_plain_models(kind):
    check_against_plain_models(smallest(made(kind), 3))


@pytest.mark.manual
@pytest.mark.parametrize("kind", KINDS)
def test_more_values_are_those_of_plain_models(kind):
    sample = smallest(made(kind, 60, "seeded"), {"last cards": 4, "short hands": 50}.get(kind, 30))
    assert kind in ("open", "last cards") or any(puzzle.hidden for puzzle in sample)
    check_against_plain_models(sample)


@pytest.mark.parametrize("kind", KINDS)
def test_a_puzzle_is_a_real_position_whose_moves_differ(kind):
    count = 7 if kind == "tiny" else 8  # it has no more
    assert len({puzzle.position for puzzle in made(kind)}) == len({puzzle.deck for puzzle in made(kind)}) == count
    for puzzle in made(kind):
        assert puzzle.prompt == prompt(puzzle.view()) == prompt(parse_view(puzzle.game, puzzle.position))
        assert len(puzzle.view().history) == len(puzzle.history.split()) and puzzle.spread >= 0.01


def test_the_test_puzzles_never_change():
    facts = [
        (each.deck, each.history, each.difficulty, [round(value, 4) for value in each.values.values()])
        for kind in KINDS
        for each in made(kind)
    ]
    assert hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16] == "9e9654c789f81e1a"
    assert list(make_puzzles("tripeaks", 3, deal_set="test", seed=5)) == made("few unknown")[:3]


def test_no_position_is_in_two_sets_even_with_other_suits():
    test, training = (
        {each.position.translate(dict.fromkeys(b"cd")) for each in made("tiny", 16, name)}
        for name in ("test", "seeded")
    )
    assert len(test) == len(made("tiny", 16)), "nor is one in the test set twice"
    assert len(test) > 3 and len(training) > 5 and not test & training
    assert made("tiny", 8, "seeded") != list(make_puzzles("tower-poker", 8, seed=1, variant="tiny"))


def test_difficulty_tells_how_greedy_fares():
    easy, hard = (list(make_puzzles("tripeaks", 5, difficulty=grade, all_open=True)) for grade in ("easy", "hard"))
    marks = quiz("greedy", easy + hard).by_difficulty
    assert marks["easy"].accuracy.value == 1 and marks["hard"].accuracy.value < 0.5 and "medium" not in marks


def test_a_reward_runs_from_the_worst_move_to_the_best():
    position = "board: ? ? ?  ? ? ? ? ? ?  ? ? ? ? ? ? ? ? ?  7h 8d Ks 2c 5s 3d Qh Tc As Jd; open: 6c; stock: 23"
    values = {"7h": 500, "5s": 400, "draw": 100, "Kd": None}
    replies = ["7h", [{"role": "assistant", "content": "I play the 5s"}], "draw", "8d", [{"role": "assistant"}]]
    assert puzzle_reward(replies, [position] * 5, [values] * 5, prompts=[]) == [1, 0.75, 0, -1, -1]


def test_a_quiz_gives_accuracy_and_regret():
    puzzles = made("few unknown")
    result = quiz(lambda view: view.legal_actions()[-1], puzzles)
    regrets = [max(each.values.values()) - [*each.values.values()][-1] for each in puzzles]
    assert result.regrets.tolist() == regrets and result.accuracy.value == regrets.count(0) / 8
    assert result.regret.low < result.regret.value == pytest.approx(sum(regrets) / 8) and result.regret.high > 0
    perfect = quiz("best", made("open"))
    assert (perfect.accuracy.value, perfect.regret.value) == (1, 0) and perfect.accuracy.low < 0.7
    assert quiz("nash", made("tiny")).moves[0] in made("tiny")[0].values
    assert len(quiz("greedy", made("open") + puzzles).moves) == 16


def test_an_illegal_move_is_the_worst_and_an_error_stops_the_quiz():
    class Broken(Bot):
        def act(self, view):
            raise RuntimeError("oops")

    result = quiz(ChatBot(lambda messages: "Hm.", fallback="forfeit"), made("tiny"))
    assert result.accuracy.value == 0 and result.regrets.tolist() == [each.spread for each in made("tiny")]
    assert "NO LEGAL MOVE in 7" in str(result) and "21 calls" in str(result)
    with pytest.raises(ValueError, match=r"(?s)Broken failed: RuntimeError: oops.*line \d+, in act"):
        quiz(Broken, made("tiny"))
    with pytest.raises(ValueError, match="same game"):
        quiz("random", made("tiny") + made("open"))


def test_a_quiz_takes_one_call_a_puzzle_even_if_it_is_stopped(stand_in, tmp_path):
    puzzles = made("last cards")
    stand_in.behave = lambda number, moves: moves[0] if number < 5 else (503, {})
    with pytest.raises(UnavailableError):
        quiz(stand_in.bot(patience=0), puzzles, out=tmp_path)
    stand_in.behave = stand_in.first_move
    with pytest.raises(ValueError, match="or resume the quiz"):
        quiz(stand_in.bot(), puzzles, out=tmp_path)
    result = quiz(stand_in.bot(), puzzles, out=tmp_path, resume=True)
    asked = [json.loads(request)["messages"][0]["content"] for request in stand_in.answered]
    assert sorted(asked) == sorted(each.prompt for each in puzzles)
    assert result.moves == [next(iter(each.values)) for each in puzzles] and result.usage.calls == 8
    assert json.loads((tmp_path / "results.json").read_text())["usage"]["input_tokens"] == 800
    assert sorted(file.name for file in (tmp_path / "transcripts").iterdir()) == [f"puzzle-{n}.jsonl" for n in range(8)]


def test_a_quiz_resumes_only_its_own_folder(tmp_path):
    def saying(reply):
        return ChatBot(lambda messages: reply)

    puzzles, own, other = made("tiny"), tmp_path / "quiz", tmp_path / "match"
    first = quiz(saying("draw"), puzzles, out=own)
    assert quiz(saying("draw"), puzzles, out=own, resume=True).moves == first.moves
    with pytest.raises(ValueError, match=r"it had another bot$"):
        quiz(saying("take"), puzzles, out=own, resume=True)
    with pytest.raises(ValueError, match="another set of puzzles and another seed"):
        quiz(saying("draw"), puzzles[1:], seed=1, out=own, resume=True)
    with pytest.raises(ValueError, match="already holds files"):
        match("tripeaks", "greedy", deals=1, workers=0, out=own, resume=True)
    match("tripeaks", saying("draw"), deals=1, workers=0, out=other)
    with pytest.raises(ValueError, match="already holds files"):
        quiz(saying("draw"), puzzles, out=other, resume=True)


def test_a_file_is_read_however_it_was_saved(tmp_path):
    write_puzzles(puzzles := made("last cards"), file := tmp_path / "new" / "p.jsonl")
    text, rows = file.read_text(), [each.model_dump() for each in puzzles]
    assert [json.loads(line) for line in text.splitlines()] == rows
    for content in (
        text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        text.strip().encode("utf-16"),
        json.dumps(rows, indent=2).encode(),
        text.replace('"towers": 5', '"towers": 5.0').replace('"suits": 4', '"suits": "4"').encode(),
    ):
        file.write_bytes(content)
        assert [each.model_dump() for each in read_puzzles(file)] == rows
    blanks = {"version": None, "game": None, "jokers": float("nan")}
    file.write_text(
        "\n".join(json.dumps({"position": each.position, "values": each.values} | blanks) for each in puzzles)
    )
    assert quiz("greedy", file).as_json()["moves"] == quiz("greedy", puzzles).moves


def test_an_edited_position_counts_before_the_stored_game():
    first, second = made("few unknown")[:2]
    edited = Puzzle(**first.model_dump() | {"position": second.position, "values": second.values})
    assert prompt(edited.view()) == second.prompt


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: json.dumps(row)[:-9], "line 2: it is not JSON"),
        (lambda row: json.dumps(row | {"version": 2}), "version 2.*upgrade"),
        (lambda row: json.dumps(row | {"values": {"draw": 1}}), "line 2: the values must be those of the legal moves"),
        (lambda row: json.dumps(row | {"values": dict.fromkeys(row["values"], float("nan"))}), "line 2: values"),
        (lambda row: json.dumps(row | {"position": "open: 7"}), "lacks 'board'"),
        (lambda row: "7", "a JSON object"),
        (lambda row: json.dumps({name: {"0": cell} for name, cell in row.items()}), 'orient="records"'),
    ],
)
def test_a_bad_line_is_named(tmp_path, change, cause):
    row = made("few unknown")[0].model_dump()
    (file := tmp_path / "p.jsonl").write_text(f"{json.dumps(row)}\n{change(row)}\n")
    with pytest.raises(ValueError, match=cause):
        read_puzzles(file)


def test_only_a_file_of_puzzles_is_replaced(tmp_path):
    for count in 8, 2:
        write_puzzles(made("tiny")[:count], file := tmp_path / "p.jsonl")
    assert len(read_puzzles(file)) == 2
    file.write_text("my notes")
    with pytest.raises(ValueError, match="choose another name"):
        write_puzzles(made("tiny"), file)
    assert file.read_text() == "my notes"
