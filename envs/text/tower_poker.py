"""Tower poker in words: the rules of a mode and a variant, a position, and the moves that a phrase names."""

import re
from collections.abc import Iterator

from peaktower.envs.text.words import CARD, Mention, card_in, counted, listed
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.variants import Variant
from peaktower.evaluators.cards import CARD_NAMES, JOKERS, RANK_NAMES, SUIT_NAMES, cards_in
from peaktower.evaluators.cards.ranking import HAND_SIZE, Category, rank_hand, rank_sets

_JOKER_CARDS = {"wild": "any card of the deck", "red": "any heart or diamond", "black": "any spade or club"}
_NUMBERS = ("one", "two", "three", "four", "five", "first", "second", "third", "fourth", "fifth")
_NUMBER, _ORDINAL = rf"\d{{1,3}}|{'|'.join(_NUMBERS[:5])}", rf"\d(?:st|nd|rd|th)|{'|'.join(_NUMBERS[5:])}"
_PREPOSITION = re.compile(r"\b(?:on|onto|to|in|into|at) #?", re.I)
_TOWER = (
    rf"(?P<arrow>> ?(?:tower ?|t)?|\b(?:tower|column)(?: number)?[ :#=]{{0,3}}|\bt(?=\d)|{_PREPOSITION.pattern})"
    rf"(?P<tower>{_NUMBER})\b(?! of\b| ?[♣♦♥♠♧♢♡♤])|\b(?P<ordinal>{_ORDINAL}) (?:tower|column)\b"
)
_PLACING = re.compile(rf"{_TOWER}|(?P<joker>\b(?:(?:wild|red|black) )?joker\b|\bx[wrb]?\b)|{CARD}", re.I)
_HIDDEN = r"hidden|deck|face[- ]?down|blind|unknown|random|(?<!take )stock|(?:draw |(?<=the ))pile"
_HIDDEN += r"|(?:top|new|next) card"
_SHOWN = r"face[- ]?up|visible|open card|shown|exposed|revealed|discard"
# It opens round a pile or a card alone, and not round a remark on one.
_BRACKET = r"(?:\((?=[\w-]+(?: card| deck)?\)))?"
_DRAWING = re.compile(
    r"(?<!flush )(?<!straight )(?<!\ba )\b(?P<verb>draw(?:ing)?|tak(?:e|ing)|pick(?:ing)?(?: up|(?= the| a))|grab)\b"
    r"(?: (?:a|an|the|that|one|(?:new|top|next|open)(?! card)|(?P<thing>card|it)|from|of|off)\b){0,7}"
    rf"(?: {_BRACKET}(?:(?P<hidden>{_HIDDEN})|(?P<shown>{_SHOWN}))\b(?: card| deck| pile)?)?(?: {_BRACKET}{CARD})?",
    re.I,
)
# Later in the clause of a verb, the pile that is not that verb's.
_REST = r"(?:(?!\b(?:and|to|for|as)\b)[^,(:]){0,40}?"
_OTHER_PILE = {
    "draw": re.compile(rf"{_REST}\b(?:{_SHOWN})", re.I),
    "take": re.compile(rf"{_REST}\b(?:{_HIDDEN})", re.I),
}
# Without a card for its object, "take" is a move only before one of these, and not in "take a chance".
_AFTER_TAKE = re.compile(r"\s*(?:$|[^\w\s]|(?:and|or|is|as|to|for|now|here|instead|would|seems|looks)\b)", re.I)
_PILE_ALONE = re.compile(rf"\W*(?:the )?(?:(?P<hidden>{_HIDDEN})|{_SHOWN}|{CARD})(?: card| deck)?\W*", re.I)
_CARD_AND_NUMBER = re.compile(r"[ ,:@-]{1,3}(\d)\W*$")
_AS = re.compile(r"\W*(?:\(|\bas\b(?: an?| the)?) ?", re.I)
_OR = re.compile(r"\W*\bor\b\W*(?:the )?|\s*/\s*", re.I)


def rules_text(view: TowerPokerView) -> str:
    sizes = view.variant
    deck = f"one deck of {sizes.cards.bit_count()} cards"
    if sizes.cards != Variant().cards:
        deck += f" (the ranks {' '.join(RANK_NAMES[-sizes.ranks :])} in {' '.join(SUIT_NAMES[: sizes.suits])})"
    early = "" if view.state["full_board"] else ", or as soon as a lead can no longer be tied"
    paragraphs = [
        f"You are playing tower poker against one opponent, with {deck}. The board has "
        f"{counted(sizes.towers, 'tower')}. Each tower has a side for each player, and a side holds "
        f"{counted(sizes.side_size, 'card')}. A player is dealt a hand of {counted(sizes.hand_size, 'card')}. One "
        f"card lies face up, and the rest is the hidden deck. {_secrets(view)}",
        "A turn is two moves:\n"
        '- First "draw" the top card of the hidden deck, or "take" the face-up card. A taken card is replaced from '
        "the hidden deck. When that is empty the last face-up card must be taken, and later turns skip this move.\n"
        "- Then place any card of your hand on one of your own sides that has room, where it stays. The move is "
        'written as the card, ">" and the number of the tower.',
        "A tower is decided when both its sides are full. The better poker hand gets 1 point, and an exact tie gives "
        f"each player half a point. The game ends when the board is full{early}. More points win, and equal points "
        "are a tied game, which counts as half a win. The margin does not matter.",
        _ranking(view),
        *([_jokers(view)] if view.jokers[0] else []),
        'In a position, "hand" is yours, and each tower has your side, "|" and the opponent\'s side, with "-" for no '
        'cards. "known" are cards that you know to be in the opponent\'s hand, and "shown" are those that the opponent '
        "knows to be in yours.",
    ]
    return "\n\n".join(paragraphs)


def _secrets(view: TowerPokerView) -> str:
    return {
        "neither": "Neither player sees the other's hand.",
        "yours": "Your hand lies face up, and the opponent's does not.",
        "theirs": "The opponent's hand lies face up, and yours does not.",
        "both": "Both hands lie face up.",
    }[_open_hands(view)]


def _open_hands(view: TowerPokerView) -> str:
    ours, theirs = (rules.is_open(view.state, seat) for seat in (view.to_move, 1 - view.to_move))
    return ("neither", "yours", "theirs", "both")[ours + 2 * theirs]


def _ranking(view: TowerPokerView) -> str:
    size = view.variant.side_size
    if size < HAND_SIZE:
        kinds = {rank_hand(ranks, suited=False)[0] for ranks in rank_sets(size)}
        aces = "An ace is high. There are no straights or flushes."
    else:
        kinds = set(Category) - (set() if view.jokers[0] else {Category.FIVE_OF_A_KIND})
        aces = "An ace is high, or low in the straight A-2-3-4-5."
    return (
        f"The hands, from the strongest: {', '.join(kind.label for kind in sorted(kinds, reverse=True))}. Between "
        "hands of one kind, the matching ranks are compared first and then the other cards, highest first. Suits "
        f"never break a tie. {aces}"
    )


def _jokers(view: TowerPokerView) -> str:
    ours, theirs = (
        f"({CARD_NAMES[JOKERS[colour]]}) may become {_JOKER_CARDS[colour]}" for colour in _colours(view) if colour
    )
    return (
        f"Each player has one joker in reserve, outside the hand. Yours {ours}, and the opponent's {theirs}. You may "
        'place it instead of a card, and the move then has "X" for the card. When its side is full, the joker counts '
        "as whichever allowed card makes that side strongest, even a copy of a card that is already there."
    )


def _colours(view: TowerPokerView) -> tuple[str | None, ...]:
    """The mover's first."""
    return view.jokers[::-1] if view.to_move else view.jokers


def position_text(view: TowerPokerView) -> str:
    seat, sizes, usual = view.to_move, view.variant.settings, Variant().settings
    entries: dict[str, object] = {"mode": view.mode}
    if view.mode in ("split", "random"):
        entries["jokers"] = " ".join(map(str, _colours(view)))
    entries |= {name.replace("_", " "): size for name, size in sizes.items() if size != usual[name]}
    if "open hands" in entries:
        entries["open hands"] = _open_hands(view)
    if view.state["full_board"]:
        entries["full board"] = "yes"
    for tower, sides in enumerate(view.state["side"].T[: sizes["towers"]], 1):
        entries[f"tower {tower}"] = f"{listed(cards_in(sides[seat]))} | {listed(cards_in(sides[1 - seat]))}"
    entries["hand"] = listed(view.hand)
    offered = [] if view.face_up is None else [view.face_up]
    lists = {"face up": offered, "known": view.known[1 - seat], "shown": view.known[seat]}
    entries |= {name: listed(cards) for name, cards in lists.items() if cards}
    return "\n".join(f"{name}: {value}" for name, value in entries.items())


def turn_text(view: TowerPokerView) -> str:
    ours, theirs = view.to_move, 1 - view.to_move
    outcomes = {1: "you won", 0.5: "tied", 0: "you lost"}
    facts = [
        f"Tower {tower + 1} is decided: {outcomes[points[ours]]}."
        for tower in range(view.variant.towers)
        if any(points := view.tower_points(tower))
    ]
    facts.append(
        f"The opponent holds {counted(view.hand_counts[theirs], 'card')}, "
        f"and the hidden deck {counted(view.hidden_left, 'card')}."
    )
    if view.jokers[0]:
        where = ["in reserve" if waits else "placed" for waits in view.jokers_in_reserve]
        facts.append(f"Your joker is {where[ours]}, and the opponent's is {where[theirs]}.")
    return " ".join([*facts, "Now place a card." if view.placing else "Now draw or take."])


def mentions(view: TowerPokerView, phrase: str) -> Iterator[Mention]:
    """Of a whole turn, as in "take it and place it on tower 3", only the half that is due counts."""
    due, other = (_placements, _draws) if view.placing else (_draws, _placements)
    return iter([*due(view, phrase)] or [each for each in other(view, phrase) if not each.flaw])


def _draws(view: TowerPokerView, phrase: str) -> Iterator[Mention]:
    offered = "" if view.face_up is None or view.placing else CARD_NAMES[view.face_up]
    if (alone := _PILE_ALONE.fullmatch(phrase)) and not view.placing:
        if not alone["rank"] or card_in(alone) == offered:
            yield Mention("draw" if alone["hidden"] else "take", *alone.span())
        return
    for found in _DRAWING.finditer(phrase):
        card = found["rank"] and card_in(found)
        is_offered, is_draw = card and offered.startswith(card), found["verb"].lower().startswith("draw")
        name = "draw" if found["hidden"] or (is_draw and not (found["shown"] or is_offered)) else "take"
        if _OTHER_PILE[name].match(phrase, found.end()):
            yield Mention(name, *found.span(), "it is unclear whether it means the face-up card or the hidden deck")
        elif name == "draw":
            yield Mention(name, *found.span())
        elif card or found["shown"] or found["thing"] or _AFTER_TAKE.match(phrase, found.end("verb")):
            yield Mention(name, *found.span(), f"{card} is not the face-up card" if card and not is_offered else "")


def _placements(view: TowerPokerView, phrase: str) -> Iterator[Mention]:
    placed = {CARD_NAMES[card] for side in view.state["side"].flat for card in cards_in(side)}
    # Both wait for their other half. A tower may come first, as in "on tower 3, I place the Qc".
    cards: list[Mention] = []
    early_tower, last = "", None
    for token in _PLACING.finditer(phrase):
        if not (number := (token["tower"] or token["ordinal"] or "").lower()):
            is_jokers_role = cards and cards[-1].name == "X" and _AS.fullmatch(phrase, cards[-1].end, token.start())
            if not is_jokers_role and (name := "X" if token["joker"] else card_in(token)):
                cards.append(Mention(name, *token.span()))
            continue
        if early_tower and _PREPOSITION.fullmatch(token["arrow"] or ""):  # as in "on tower 4, a Qc to get to 3 queens"
            continue
        tower = str(_NUMBERS.index(number) % rules.TOWERS + 1) if number in _NUMBERS else number.rstrip("stndrh")
        if cards:
            # In "Qc next to the Qd on tower 3", the card that lies there already is not the one to place.
            is_tight = (token["arrow"] or "").startswith(">")
            *others, card = cards if is_tight else [each for each in cards if each.name not in placed] or cards
            rivals = [each for each in others[-1:] if _OR.fullmatch(phrase, each.end, card.start)]
            yield from (_placement(view, each, tower, each.end) for each in rivals)
            yield _placement(view, card, tower, token.end())
            cards, early_tower, last = [], "", card._replace(end=token.end())
        elif last and _OR.fullmatch(phrase, last.end, token.start()):
            yield _placement(view, last._replace(start=token.start()), tower, token.end())
        else:
            early_tower = tower
    if last:
        if other := re.match(r" or (\d)\b", phrase[last.end :]):
            yield _placement(view, last._replace(start=last.end + other.start(1)), other[1], last.end + other.end())
        return
    open_towers = cards_in(view.state["open_towers"][view.to_move])
    for card in [each for each in cards if each.name not in placed]:
        if plain := _CARD_AND_NUMBER.match(phrase, card.end):
            yield _placement(view, card, plain[1], plain.end())
        elif tower := early_tower or (str(open_towers[0] + 1) if len(open_towers) == 1 and view.placing else ""):
            yield _placement(view, card, tower, card.end)
        else:
            yield card._replace(flaw=f"it does not say on which tower to place {card.name}")


def _placement(view: TowerPokerView, card: Mention, tower: str, end: int) -> Mention:
    """A bare rank stands for the one card of the hand that has it."""
    name, flaw = card.name, ""
    if name in RANK_NAMES:
        if len(held := [CARD_NAMES[each] for each in view.hand if CARD_NAMES[each][0] == name]) == 1:
            [name] = held
        else:
            flaw = f"{name} could be {' or '.join(held)}" if held else f"you hold no {name}"
    if not 1 <= int(tower) <= view.variant.towers:
        flaw = f"there is no tower {tower}"
    return Mention(f"{name}>{int(tower)}", card.start, end, flaw)
