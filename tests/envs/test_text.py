"""Prompts, and the moves in replies."""

import random
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.text import parse_reply, position_text, prompt
from peaktower.envs.tripeaks import rules as tripeaks_rules
from peaktower.envs.typed import parse_view
from peaktower.evaluators import CARD_NAMES

GAMES = {
    "tripeaks": lambda seed: TriPeaks(seed),
    "open": lambda seed: TriPeaks(seed, all_open=True),
    "classic": lambda seed: TowerPoker(seed=seed),
    "wild": lambda seed: TowerPoker("wild", seed=seed, full_board=True, hand_size=7),
    "split": lambda seed: TowerPoker("split", seed=seed, open_hands="second", hand_size=2),
    "random": lambda seed: TowerPoker("random", seed=seed, towers=3, side_size=3, ranks=8, open_hands="both"),
    "tiny": lambda seed: TowerPoker(seed=seed, variant="tiny"),
}
PEAKS = parse_view(
    "tripeaks", "board: ? ? ?  ? ? ? ? ? ?  ? ? ? ? ? ? ? ? ?  7h 8d Ks 2c 5s 5d Qh Tc As Jd; open: 6c; stock: 23"
)
ACES = parse_view("tripeaks", position_text(PEAKS).replace("6c", "Kc"))
PLACING = parse_view("tower-poker", "mode: wild; hand: Qc Kd Kh Th As 2c; face up: 9h; tower 3: Qd | 4s")
DRAWING = parse_view("tower-poker", "mode: wild; hand: Qc Kd Kh Th As; face up: 9h; tower 3: Qd | 4s")


def positions(kind, games=2):
    for seed in range(games):
        game, rng = GAMES[kind](seed), random.Random(seed)
        while not game.over:
            yield game
            game.play(rng.choice(game.legal_actions()[:-1] or game.legal_actions()))


@pytest.mark.parametrize("kind", GAMES)
def test_a_prompts_position_reads_back_with_all_that_the_mover_knows(kind):
    for game in positions(kind):
        view = game.view()
        typed = parse_view(game.name, position_text(view))
        assert typed == parse_view(game.name, prompt(view))
        assert prompt(typed) == prompt(view)
        assert (typed.legal_actions(), typed.unseen) == (view.legal_actions(), view.unseen)
        assert kind == "open" or (typed.observation == view.observation).all()


@pytest.mark.parametrize("kind", GAMES)
def test_a_prompt_shows_no_hidden_card(kind):
    for number, game in enumerate(positions(kind, 1)):
        view = game.view()
        assert prompt(view.sample(number).view()) == prompt(view)
        assert not {CARD_NAMES[card] for card in view.unseen} & set(re.findall(r"\w+", prompt(view)))


@pytest.mark.parametrize("kind", GAMES)
def test_each_listed_move_is_read_as_itself(kind):
    for game in positions(kind, 1):
        view = game.view()
        listed = re.search("Legal moves: (.*)", prompt(view))[1].split(", ")
        assert [parse_reply(view, f"Answer: {name}") for name in listed] == view.legal_actions()
        assert parse_reply(view, listed[0].lower()) == parse_reply(view, f"**{listed[0]}**") == view.legal_actions()[0]


def test_the_rules_are_those_of_the_game_in_play():
    text = prompt(TriPeaks(0).view())
    assert f"adds {tripeaks_rules.PEAK_POINTS}" in text and "10, 15, 20" in text and "9 by 18 and 19" in text
    classic, tiny = prompt(TowerPoker(seed=0).view()), prompt(TowerPoker(seed=0, variant="tiny").view())
    assert "joker" not in classic and "five of a kind" not in classic and "has 5 towers" in classic
    assert "the ranks Q K A in c d" in tiny and "strongest: pair, high card." in tiny and "holds 2 cards" in tiny
    split = TowerPoker("split", seed=0, jokers=("red", "black"), open_hands="first")
    assert "Yours (Xr) may become any heart" in prompt(split.view()) and "Your hand lies" in prompt(split.view())
    split.play("draw"), split.play("X>1")
    assert "Yours (Xb) may become any spade" in prompt(split.view()) and "opponent's hand lies" in prompt(split.view())
    assert prompt(split.view()).endswith(prompt(split.view(), rules=False))


def test_only_the_movers_view_has_a_prompt():
    game = TowerPoker(seed=0)
    for wrong, cause in (game, "give a view"), (game.view(1), "not the viewer's turn"):
        with pytest.raises(ValueError, match=cause):
            prompt(wrong)
        with pytest.raises(ValueError, match=cause):
            parse_reply(wrong, "draw")


QUEEN_ON_THREE = [
    "Qc>3",
    "**Qc>3**",
    "I play **Qc on tower 3**.",
    "I play **Qc** on tower **3**.",
    "`qc > 3`",
    "[Qc>3]",
    "Q♣️ → 3",
    "QC -> Tower 3",
    "Qc&gt;3",
    "Qc 3",
    "Qc, tower 3",
    "Qc to T3",
    r"$\boxed{Qc>3}$",
    r"\[ \boxed{\text{Qc} \to 3} \]",
    r"\boxed{Q\clubsuit > 3}",
    "<answer>Qc>3</answer>",
    "<answer>\nQc>3\n</answer>",
    "```\nQc>3\n```",
    '{"move": "Qc>3"}',
    '```json\n{\n  "move": "Qc>3",\n  "reasoning": "I play Kd>2 otherwise"\n}\n```',
    "{'action': 'place', 'card': 'Qc', 'tower': 3,}",
    '{"reasoning": "Kd>2 is weak", "move": {"tower": 3, "card": "queen of clubs"}}',
    "I'll put the queen of clubs on the third tower.",
    "Place my queen in tower three",
    "On tower 3, I place the Qc.",
    "I place Qc next to the Qd on tower 3.",
    "I draw and then... well. I place Qc on 3.",
    "<think>Answer: Kd>2</think>\nQc>3",
    "Kd>2 looks fine.</think>Qc>3",
    "Kd>2 is tempting, but I choose Qc>3.",
    "I considered **Kd>2** but settled on **Qc>3**.",
    "I play Qc>3 rather than Kd>2.",
    "Not Kd>2. Qc>3.",
    "Qc>3 is best. Kd>2 is worse.",
    "I play Qc>3. Next turn I will play Kd>2.",
    "I play Qc on tower 3. It keeps Kd>2 open.",
    "Answer: Kd>2\nWait, that is wrong.\nAnswer: Qc>3",
    "Answer: Kd>2. Actually, I'll play Qc>3.",
    "Answer: Qc>3\n\nIf they answer Kd>2, I play As>1.",
    "Options:\n1. Kd>2\n2. As>1\n\n**Final answer:**\n\nQc>3",
    "- **Kd>2**: starts a pair\n- **Qc>3**: makes one\n\nThe best move is Qc>3.",
    "## Final Answer\nQc>3",
    "With my Kd and Kh to keep, Qc>3 makes a pair.",
    "As I see it, Qc>3.<|im_end|>",
    "Kd>2\n\nQc>3",
    "Kd>2 would be nice, and As>1 too. Final: Qc>3",
    "First I thought Kd>2, then I realised Qc>3 is better.",
    "**Card:** Qc\n**Tower:** 3",
    "Answer: Qc>3\n\nIt is only a pair, but I will put Kd on tower 1 next.",
    "Answer: Qc>3\nAlternative answer: Kd>2",
    "Answer: Kd>2\n\nSorry, I meant Qc>3.",
    "I place Qc on tower 3. Placing the joker on tower 3 now would be wasteful.",
    "I play Qc>3. After that, I will play Kd>2.",
    "The best move is Qc>3. The second best move is Kd>2.",
    "My previous answer, Kd>9, was illegal. I play Qc>3.",
    "To answer this, compare Kd>2 with the others. I play Qc>3.",
    "Placing Kd on tower 2 starts a pair. After considering it I choose Qc>3.",
    "I place Qc, keeping the joker, on tower 3.",
    "In tower 3 I place Qc to build up to 4 queens.",
    '{"move": "Qc>3", "alternatives": [{"move": "Kd>2"}]}',
    '{"answer": "Qc>3", "reasoning": "Other choice: Kd>2"}',
    "[THINK]Answer: Kd>2[/THINK]Qc>3",
    "<|channel|>analysis<|message|>The answer is Kd>2.<|end|><|channel|>final<|message|>Qc>3",
    "I play Kd>2. No. Comparing all legal moves gives this final answer:\nAnswer: Qc>3",
    "If forced, the second best move:\nAnswer: Qc>3\nGood luck!",
    "I was told to use <think> tags.\n**Answer:** Qc>3",
    "<answer>Qc>3</answer>\n<reasoning>I play Kd>2 otherwise.</reasoning>",
    "Answer: Qc>3\n\nThe other answer is Kd>2.",
    "Although I could play Kd>2, I choose Qc>3.",
    "I'll place the Qc to make a pair of queens on tower 3.",
    "I'll place the Qc to make a pair of Qs on tower 3.",
    '{"candidates": [{"move": "Qc>3"}, {"move": "Kd>2"}], "decision": "Qc>3"}',
]
READINGS = [
    *((PLACING, reply, "Qc>3") for reply in QUEEN_ON_THREE),
    (PLACING, "I place the 10♥ on tower 5", "Th>5"),
    (PLACING, "As>1", "As>1"),
    (PLACING, "I put As on tower 1", "As>1"),
    (PLACING, "Put the joker on tower 2.", "X>2"),
    (PLACING, "Xw>2", "X>2"),
    (PLACING, "Answer: X (as Qc) > 3", "X>3"),
    (PLACING, "I'll use the joker as a queen on tower 3.", "X>3"),
    (DRAWING, "I'll take a card off the top of the deck.", "draw"),
    (DRAWING, "I'll take a new card.", "draw"),
    (DRAWING, "Take (hidden deck)", "draw"),
    (DRAWING, "Answer: draw (9h is useless)", "draw"),
    (DRAWING, "I'll draw the exposed card.", "take"),
    (DRAWING, '{"action": "draw", "source": "face_up"}', "take"),
    (PLACING, "Place the two of clubs on tower two", "2c>2"),
    (DRAWING, "Draw.", "draw"),
    (DRAWING, "I'll draw from the hidden deck.", "draw"),
    (DRAWING, "Take a hidden card", "draw"),
    (DRAWING, "I won't take the 9h, so I draw.", "draw"),
    (DRAWING, "Let me take a look. I draw.", "draw"),
    (DRAWING, "I draw the face-up card.", "take"),
    (DRAWING, "I have a flush draw. I take the 9h and place it on tower 2.", "take"),
    (DRAWING, "I could draw, but taking is better", "take"),
    (DRAWING, "I'll take a chance and draw", "draw"),
    (DRAWING, "I pick the hidden card", "draw"),
    (DRAWING, "Take it!", "take"),
    (DRAWING, "Answer: 9h", "take"),
    (DRAWING, '{"action": "take", "card": "9h"}', "take"),
    (PEAKS, "7H", "7h"),
    (PEAKS, "7", "7h"),
    (PEAKS, "Play the seven of hearts on the 6c.", "7h"),
    (PEAKS, "I'll play the 7, then the 8.", "7h"),
    (PEAKS, "The 7h fits on the 6 of clubs and scores 10 points.", "7h"),
    (PEAKS, "slot 18", "7h"),
    (PEAKS, "I play 7h. That is my final answer.", "7h"),
    (PEAKS, "Answer: 7h (slot 18)", "7h"),
    (PEAKS, "Should I draw? No, 7h.", "7h"),
    (PEAKS, "If I draw, I lose the streak. I play 7h because it leads to 8d.", "7h"),
    (PEAKS, "The 8d doesn't fit. As the 7h does, that is it.", "7h"),
    (PEAKS, "Play the 5 in slot 23", "5d"),
    (PEAKS, '{"action": "play", "slot": 22}', "5s"),
    (PEAKS, "I can't play the 8d and must draw.", "draw"),
    (PEAKS, "Take a card from the stock.", "draw"),
    (PEAKS, "I could play 7h.\n\nFinal answer: DRAW", "draw"),
    (ACES, "I play As.", "As"),
    (ACES, "Answer: As, because it fits", "As"),
    (ACES, "I will play As now, no need to draw.", "As"),
    (ACES, "Play the ace", "As"),
    (ACES, "Ah, as the queen is free, I play Qh", "Qh"),
]


def test_moves_are_read_as_models_write_them():
    def reading(view, reply):
        try:
            return view.action_name(parse_reply(view, reply))
        except ValueError as error:
            return str(error).splitlines()[0]

    assert [(reply, read) for view, reply, move in READINGS if (read := reading(view, reply)) != move] == []


@pytest.mark.parametrize(
    ("view", "reply", "cause"),
    [
        (PLACING, "", "names no move"),
        (PLACING, "What a nice game!", "names no move"),
        (PLACING, "I won't play Qc>3.", "names no move"),
        (PLACING, "<think>I play Qc>3", "before its thinking"),
        (PLACING, "Answer: Qc>3 or Kd>2", "Qc>3 and Kd>2"),
        (PLACING, "I play Qc or Kd on tower 3", "Qc>3 and Kd>3"),
        (PLACING, "I play Qc on tower 3 or 4", "Qc>3 and Qc>4"),
        (PLACING, "- Qc>3\n- Kd>2", "settles on no one"),
        (PLACING, "Qc>3, Kd>2, As>1", "settles on no one"),
        (PLACING, '[{"move": "Qc>3", "score": 5}, {"move": "Kd>2", "score": 2}]', "settles on no one"),
        (PEAKS, "I'll play 7h now. When the streak ends, I'll draw.", "settles on no one"),
        (DRAWING, "Let me take stock of the position.", "names no move"),
        (PLACING, "I play Qc", "on which tower"),
        (PLACING, "Put the king on tower 1", "Kd or Kh"),
        (PLACING, "Qc>6", "no tower 6"),
        (PLACING, "Qc>0", "no tower 0"),
        (PLACING, "Qc>35", "no tower 35"),
        (PLACING, "I play Qc>3.\nAnswer: 9d>3", "9d>3 is illegal, since 9d is not in the hand"),
        (PLACING, "draw", "a card must be placed now"),
        (DRAWING, "Qc>3", "a turn begins with a draw"),
        (DRAWING, "I take the Js", "Js is not the face-up card"),
        (DRAWING, "draw or take", "draw and take"),
        (PEAKS, "I play 7h. No wait, 8d.", "8d is not one rank above or below 6c"),
        (PEAKS, "Answer: 7h, 5s, draw", "settles on no one"),
        (PEAKS, "I like 7h.\n**Answer:** the other one", "names no move"),
        (PEAKS, "Answer: 7h\nThat is wrong.\nAnswer: Z9", "names no move"),
        (PEAKS, "Playing 7h gives 10 points. Playing 5s gives 10 points. Playing 5d gives", "settles on no one"),
        (PEAKS, "**7h**\nIt uncovers nothing.\n**5s**\nIt unc", "settles on no one"),
        (PEAKS, "Drawing would be a mistake.", "names no move"),
        (DRAWING, "I take one card at random from the deck", "unclear whether"),
        (PEAKS, "Answer: 7c", "7c is not face up"),
        (PEAKS, "play the five", "slot 22 or slot 23"),
        (PEAKS, "slot 3", "covered"),
    ],
)
def test_a_bad_reply_is_refused_in_words_for_a_retry(view, reply, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        parse_reply(view, reply)
    assert prompt(view).endswith(str(refusal.value).split("\n\n", 1)[1])


def test_in_a_reply_that_was_cut_off_only_a_marked_answer_counts():
    with pytest.raises(ValueError, match="cut off before its answer"):
        parse_reply(PEAKS, "Let me look at each move.\n### draw\nThat leaves", cut_off=True)
    with pytest.raises(ValueError, match="before its thinking"):
        parse_reply(PEAKS, "<think>Maybe\nAnswer: draw", cut_off=True)
    assert PEAKS.action_name(parse_reply(PEAKS, "Answer: 7h\nIt is good since", cut_off=True)) == "7h"


def test_the_prompt_itself_is_no_answer():
    for view in PEAKS, PLACING, DRAWING:
        with pytest.raises(ValueError):
            parse_reply(view, prompt(view))


PIECES = [
    *sorted({word for _, reply, _ in READINGS for word in re.findall(r"\w+|\W", reply)}),
    *("Answer: ", "slot 99", ">0", "٣", "ſ", "K", "İ", "&#99999999999;", "\0", "\ud800"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(
    st.sampled_from([PEAKS, PLACING, DRAWING]),
    st.text() | st.builds(str.join, st.sampled_from(["", " "]), st.lists(st.sampled_from(PIECES), max_size=12)),
    st.sampled_from(["", *(reply for _, reply, _ in READINGS)]),
)
def test_no_reply_gives_an_illegal_move(view, noise, answer):
    try:
        assert parse_reply(view, noise + answer) in view.legal_actions()
    except ValueError as error:
        assert str(error).startswith("That reply cannot be played") and len(str(error)) < 600


@settings(derandomize=True, database=None, deadline=None, max_examples=12)
@given(st.sampled_from([PEAKS, PLACING, DRAWING]), st.lists(st.sampled_from(PIECES), min_size=1, max_size=3))
def test_a_reply_of_a_megabyte_is_read_quickly(view, pieces):
    unit, began = "".join(pieces), time.process_time()
    last = view.action_name(view.legal_actions()[-1])
    reply = f"{unit * (2**20 // len(unit))}</think>{unit * (2**20 // len(unit))}\n\nAnswer: {last}"
    assert parse_reply(view, reply) == view.legal_actions()[-1]
    # It takes milliseconds. A pattern that backtracks would take minutes.
    assert time.process_time() - began < 3
