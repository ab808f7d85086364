"""Why a tower poker move is worth a look, in a few words that follow from the view."""

from collections import Counter

from peaktower.agents.phrases import counted, joined
from peaktower.agents.tower_poker.endgame import fill_range
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.rules import DRAW, JOKER, SIDE_SIZE, TAKE, TOWERS
from peaktower.evaluators.cards import CARD_NAMES, DECK_SIZE, JOKER_SUITS, RANKS, WILD_JOKER, mask_of
from peaktower.evaluators.cards.hands import evaluate
from peaktower.evaluators.cards.ranking import STRAIGHTS, Category

_RANK_WORDS = (
    *("twos", "threes", "fours", "fives", "sixes", "sevens", "eights", "nines", "tens"),
    *("jacks", "queens", "kings", "aces"),
)
_SUIT_WORDS = ("clubs", "diamonds", "hearts", "spades")
_GROUP_WORDS = {2: "a pair of", 3: "three", 4: "four", 5: "five"}
_WITH_ARTICLE = {Category.PAIR, Category.STRAIGHT, Category.FLUSH, Category.FULL_HOUSE, Category.STRAIGHT_FLUSH}


def reason(view: TowerPokerView, action: int) -> str:
    if action in (DRAW, TAKE):
        return _draw_reason(view, action)
    card, tower = rules.card_and_tower(action)
    card = int(view.state["joker"][view.to_move]) if card == JOKER else card
    side = [*view.side(view.to_move, tower), card]
    return _finishing_reason(view, side, tower) if len(side) == SIDE_SIZE else _building_reason(view, side, tower)


def _draw_reason(view: TowerPokerView, action: int) -> str:
    assert view.face_up is not None
    seat, card, name = view.to_move, view.face_up, CARD_NAMES[view.face_up]
    ours, theirs = _best_use(view, seat, card), _best_use(view, 1 - seat, card)
    if action == DRAW:
        useful = sum(_best_use(view, seat, unseen) is not None for unseen in view.unseen)
        left = f"leaves {name}, which for them {theirs}" if theirs else f"leaves {name}"
        return f"{left}; {useful} of {len(view.unseen)} unseen cards would help"
    facts = [ours] if ours else []
    facts += [f"is kept from them, for whom it {theirs}"] if theirs else []
    if not view.hidden_left:
        facts.insert(0, "is the last card")
    return f"{name} {joined(facts or ['fits no side yet'])}"


def _best_use(view: TowerPokerView, seat: int, card: int) -> str | None:
    """What a card would do for a seat, as far as the viewer can tell."""
    sides = [(view.side(seat, tower), tower) for tower in range(TOWERS)]
    for side, tower in sorted(sides, key=lambda each: -len(each[0])):
        if 0 < len(side) < SIDE_SIZE and (made := _progress([*side, card], shortest_run=3)):
            return f"makes {made} on tower {tower + 1}"
    if twins := sum(held % RANKS == card % RANKS for held in view.hands[seat]):
        return f"makes {_GROUP_WORDS[twins + 1]} {_RANK_WORDS[card % RANKS]} in the hand"
    return None


def _progress(side: list[int], shortest_run: int) -> str | None:
    """What the side's last card builds, if anything."""
    if len(side) == SIDE_SIZE and evaluate(side).category >= Category.STRAIGHT:
        return _named(evaluate(side).category)
    plain = [card for card in side if card < DECK_SIZE]
    ranks, suits = Counter(card % RANKS for card in plain), {card // RANKS for card in plain}
    wild = len(side) - len(plain)
    if not wild and list(ranks.values()).count(2) == 2 and ranks[side[-1] % RANKS] == 2:
        return "two pair"
    if side[-1] >= DECK_SIZE or ranks[side[-1] % RANKS] > 1:
        size, rank = max((size, rank) for rank, size in ranks.items())
        return f"{_GROUP_WORDS[size + wild]} {_RANK_WORDS[rank]}"
    if not shortest_run <= len(side) < SIDE_SIZE or len(ranks) < len(plain):
        return None
    suit, joker = min(suits), max(side) - WILD_JOKER
    if len(suits) == 1 and (joker < 0 or (JOKER_SUITS[joker] >> suit) & 1):
        return f"{counted(len(side), 'card')} of a flush in {_SUIT_WORDS[suit]}"
    if len(side) > 2 and any(ranks.keys() <= set(straight) for straight in STRAIGHTS):
        return f"{counted(len(side), 'card')} of a straight"
    return None


def _building_reason(view: TowerPokerView, side: list[int], tower: int) -> str:
    *earlier, card = side
    if card >= DECK_SIZE:
        return f"makes {_progress(side, shortest_run=2)}" if earlier else f"opens tower {tower + 1} with the joker"
    rank = card % RANKS
    held = Counter(each % RANKS for each in view.hand if each != card)
    live = Counter(each % RANKS for each in _live_cards(view))
    supply = f"{held[rank]} more in the hand and {live[rank]}" if held[rank] else f"{live[rank]} more"
    supply = f", with {supply} to be drawn" if held[rank] or live[rank] else ", with no more to come"
    ranks = Counter(each % RANKS for each in side if each < DECK_SIZE)
    if not earlier:
        return f"opens tower {tower + 1} with {_RANK_WORDS[rank]}{supply}"
    if made := _progress(side, shortest_run=2):
        return f"makes {made}{supply if ranks[rank] > 1 else ''}"
    if len(ranks) <= 2:
        return f"adds {_RANK_WORDS[rank]} to the side{supply}"
    return f"discards on tower {tower + 1}, which then cannot make a full house or a flush"


def _live_cards(view: TowerPokerView) -> list[int]:
    """The cards that may yet be drawn."""
    return [*(view.unseen if view.hidden_left else ()), *(() if view.face_up is None else (view.face_up,))]


def _finishing_reason(view: TowerPokerView, side: list[int], tower: int) -> str:
    hand, other = evaluate(side), 1 - view.to_move
    made = f"completes {_named(hand.category)}" if hand.category else "closes the side with only a high card"
    if theirs := view.side_hand(other, tower):
        verb = "wins" if hand > theirs else "loses" if hand < theirs else "ties"
        return f"{made} and {verb} the tower against {_named(theirs.category)}"
    their_side = view.side(other, tower)
    if len(their_side) < 2:
        return f"{made}, against a side that has hardly begun"
    pool = mask_of({*view.unseen, *view.hands[other], *_live_cards(view)})
    pool |= view.jokers_in_reserve[other] << max(int(view.state["joker"][other]), 0)
    weakest, strongest, _ = fill_range(mask_of(their_side), pool, SIDE_SIZE - len(their_side))
    if strongest < hand.strength:
        return f"{made}, which their side can no longer beat"
    if weakest > hand.strength:
        return f"{made}, which their side is sure to beat"
    return f"{made}, which their side can still {'tie' if strongest == hand.strength else 'beat'}"


def _named(category: Category) -> str:
    return f"a {category.label}" if category in _WITH_ARTICLE or not category else category.label
