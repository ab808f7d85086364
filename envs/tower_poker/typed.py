"""A tower poker position as the player to move sees it, with no deck.

    mode: split
    jokers: red black
    hand: As Kd 7h 7c 2s
    face up: 9h
    tower 1: Ah Ad | Ks
    tower 3: - | Qs Xb
    known: 5h

A tower is the player's side, `|` and the opponent's; `jokers` has the same order. `known` are the cards that the
opponent took face up and still holds, and `shown` the player's. The seat, whether the player has drawn, and the
size of the hidden deck all follow from the numbers of cards. A variant is given as `variant: tiny` or by its settings,
where `open hands` are "neither", "yours", "theirs" or "both". With `full board: yes`, a decided game goes on.
"""

import re
from typing import Any

from peaktower.envs.entries import Entries
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import JOKER_PAIRS, TowerPoker, TowerPokerView
from peaktower.envs.tower_poker.rules import JOKER, MAX_HAND_SIZE, MODES, SEATS, SIDE_SIZE, TOWERS
from peaktower.envs.tower_poker.variants import PRESETS, Variant
from peaktower.evaluators.cards import (
    CARD_NAMES,
    DECK_SIZE,
    NO_CARD,
    RANKS,
    SUITS,
    card_names,
    cards_in,
    mask_of,
    parse_cards,
)
from peaktower.evaluators.checks import known_name

_TOWER_NAMES = [f"tower {tower + 1}" for tower in range(TOWERS)]
_SIZES = {"hand size": MAX_HAND_SIZE, "towers": TOWERS, "side size": SIDE_SIZE, "ranks": RANKS, "suits": SUITS}
_COUNTS = ("no cards", "one card", "two cards", "three cards", "four cards", "five cards")
_OPEN_HANDS = ("neither", "yours", "theirs", "both")
_OWNERS = ("you", "the opponent")


def parse_view(text: str) -> TowerPokerView:
    settings = ("mode", "jokers", "variant", *_SIZES, "open hands", "full board")
    entries = Entries(text, (*settings, "hand", "face up", *_TOWER_NAMES, "known", "shown"))
    hand, offered = entries.read("hand", _parse_list), entries.read("face up", _parse_list, "")
    known, shown = entries.read("known", _parse_list, ""), entries.read("shown", _parse_list, "")
    towers = [entries.read(name, _parse_tower, "|") for name in _TOWER_NAMES]
    if max(hand + offered + known, default=0) >= DECK_SIZE:
        raise ValueError("a joker waits in reserve, not in a hand or face up; give the mode and leave it out")
    named = parse_cards(
        hand + offered + known + [card for sides in towers for side in sides for card in side if card < JOKER]
    )
    if strays := set(shown) - set(hand):
        raise ValueError(f"shown: {card_names(sorted(strays))} is not in the hand")
    _check_fit(_opening_view(entries, 0).variant, named, towers)
    ours, theirs = (sum(len(sides[player]) for sides in towers) for player in range(SEATS))
    if (seat := theirs - ours) not in range(SEATS):
        raise ValueError(f"you have placed {ours} cards and the opponent {theirs}, so it cannot be your turn")

    view = _opening_view(entries, seat)
    state = view.state
    _lay_out(view, towers, seat)
    _count_draws(view, seat, (ours, theirs), len(hand))
    if len(known) > state["hand_count"][1 - seat]:
        raise ValueError(f"known: the opponent holds only {state['hand_count'][1 - seat]} cards")
    if rules.is_open(state, 1 - seat) and len(known) < state["hand_count"][1 - seat]:
        raise ValueError(f"known: the opponent's hand is open, so name all its {state['hand_count'][1 - seat]} cards")
    if len(offered) != (state["face_up"] != NO_CARD):
        raise ValueError("face up: " + ("the draws are over" if state["face_up"] == NO_CARD else "name one card"))
    state["face_up"] = offered[0] if offered else NO_CARD
    state["hand"][[seat, 1 - seat]] = mask_of(hand), mask_of(known)
    state["known"][[seat, 1 - seat]] = mask_of(hand if rules.is_open(state, seat) else shown), mask_of(known)
    return view


def _check_fit(variant: Variant, cards: list[int], towers: list[list[list[int]]]) -> None:
    if absent := cards_in(mask_of(cards) & ~variant.cards):
        raise ValueError(f"the deck of this variant has no {card_names(absent)}")
    for number, sides in enumerate(towers, 1):
        if any(sides) and number > variant.towers:
            raise ValueError(f"this variant has no tower {number}")
        if (most := max(map(len, sides))) > variant.side_size:
            raise ValueError(f"tower {number}: a side holds {_COUNTS[variant.side_size]}, not {most}")


def _parse_list(text: str) -> list[int]:
    return [] if text.strip().lower() in ("-", "–", "—", "none") else parse_cards(text)


def _parse_tower(text: str) -> list[list[int]]:
    sides = [part if part.strip() else "-" for part in re.split("[|/]", text)]
    if len(sides) != SEATS:
        raise ValueError("write your side, |, and the opponent's, as in 'Ah Ad | Ks'")
    # A plain X, as in a move's name, is the player's joker of any colour.
    return [_parse_list(re.sub("(?i)x(?![wrb])", CARD_NAMES[JOKER], side)) for side in sides]


def _opening_view(entries: Entries, seat: int) -> TowerPokerView:
    mode = entries.read("mode", lambda text: known_name(text.lower(), MODES, "mode"), "classic")
    pairs = JOKER_PAIRS[mode]

    def parse_jokers(text: str) -> tuple[str | None, ...]:
        colours = tuple(re.findall(r"\w+", text.lower())) or (pairs[0] if len(pairs) == 1 else ())
        if colours not in pairs:
            allowed = " or ".join(" ".join(map(str, pair)).lower() for pair in pairs)
            raise ValueError(f"yours and the opponent's in {mode} mode are {allowed}")
        return colours[::-1] if seat else colours

    preset = PRESETS[entries.read("variant", lambda text: known_name(text.lower(), PRESETS, "variant"), "full")]
    defaults, sizes = Variant().settings | preset, dict[str, Any]()
    for entry, most in _SIZES.items():
        name = entry.replace(" ", "_")
        sizes[name] = entries.number(entry, 1, most, defaults[name])
    opened = entries.read("open hands", lambda text: known_name(text.lower(), _OPEN_HANDS, "choice"), "neither")
    sizes["open_hands"] = {"yours": seat, "theirs": 1 - seat}.get(opened, opened)
    plays_on = entries.read("full board", lambda text: known_name(text.lower(), ("no", "yes"), "choice"), "no")
    sizes["full_board"] = plays_on == "yes"
    return TowerPoker(mode, seed=0, jokers=entries.read("jokers", parse_jokers, ""), **sizes).view(seat)


def _lay_out(view: TowerPokerView, towers: list[list[list[int]]], seat: int) -> None:
    state = view.state
    for tower, sides in enumerate(towers):
        for player, side in enumerate(sides):
            for card in side:
                state["to_move"] = owner = seat ^ player
                if card >= JOKER and not (state["in_reserve"][owner] and card in (JOKER, state["joker"][owner])):
                    raise ValueError(f"tower {tower + 1}: {_OWNERS[player]} had no {CARD_NAMES[card]} left to place")
                rules.place(state, min(card, JOKER), tower)
    state["to_move"] = seat


def _count_draws(view: TowerPokerView, seat: int, placed: tuple[int, int], held: int) -> None:
    """`place` has taken the placed cards off both hands' counts. Add the drawn ones."""
    state = view.state
    draws = int(state["hidden_left"]) + 1
    for player, turns in enumerate(placed):
        state["hand_count"][seat ^ player] += min(turns, (draws + 1 - (seat ^ player)) // SEATS)
    left, before = max(draws - sum(placed), 0), int(state["hand_count"][seat])
    if held not in (before, before + (left > 0)):
        expected = f"{before} cards before your draw and {before + 1} after it" if left else f"{before} cards"
        raise ValueError(f"hand: at this point you hold {expected}, not {held}")
    left -= held - before
    state["hand_count"][seat], state["hidden_left"] = held, max(left - 1, 0)
    state["placing"] = held > before or not left
    state["face_up"] = state["face_up"] if left else NO_CARD
