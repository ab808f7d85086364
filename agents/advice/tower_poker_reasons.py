"""The facts about a tower poker move. They follow from the mover's view, and `facts` says what each one claims."""

import functools
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import permutations

from peaktower.agents.advice import Advice, Comparison, Fact
from peaktower.agents.advice.prospects import (
    Prospects,
    Standing,
    category_of,
    hand_so_far,
    placed,
    ranks_of,
    span,
)
from peaktower.agents.symmetries import Symmetry
from peaktower.agents.tower_poker import facts
from peaktower.agents.tower_poker.facts import BetterHand, FlushDraw, Gain, GroupInHand, Result, StraightDraw
from peaktower.envs.engine import copy_states
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.rules import DRAW, FIRST_PLACEMENT, SIDE_SIZE, TAKE, TOWERS, WINNING_HALF_POINTS
from peaktower.evaluators.cards import DECK_SIZE, FULL_DECK, ONE_RANK, ONE_SUIT, RANKS, SUITS, cards_in
from peaktower.evaluators.cards.ranking import STRAIGHTS, Category
from peaktower.evaluators.cards.strength import UNFINISHED

_JOKERS = ~FULL_DECK
# A smaller change in a tower's chance would not show in whole percentages.
_SMALLEST_SHIFT = 0.01
# A side of fewer cards is not yet worth calling a draw to a straight or a flush.
_SHORTEST_DRAW = 3


class Reasons:
    def __init__(self, view: TowerPokerView) -> None:
        self._view, self._now = view, Prospects.of(view)

    def facts(self, action: int) -> list[Fact]:
        if action == DRAW:
            return list(self._drawing())
        if action == TAKE:
            return list(self._taking())
        return [*self._placing(*placed(self._view, action)), *self._ending(action)]

    def tower_chances(self, action: int, estimates: Sequence[float]) -> tuple[float, ...]:
        """The estimates, with the true points in place of those for towers whose outcome is certain."""
        after, certain = self._now.after(self._view, action), {Standing.LOST: 0.0, Standing.WON: 1.0}
        return tuple(
            certain.get(after.standing(tower), 0.5 if _is_decided(after, tower) else estimate)
            for tower, estimate in enumerate(estimates)
        )

    def contrast(self, move: Advice, rival: Advice, advised: bool) -> Comparison | None:
        """The towers that speak for the advised one of the two moves, which has the higher value."""
        assert move.tower_chances and rival.tower_chances
        sign, pairs = 1 if advised else -1, list(zip(move.tower_chances, rival.tower_chances, strict=True))
        gap, shifts = sign * (move.value - rival.value), [sign * (ours - theirs) for ours, theirs in pairs]
        towers = [tower for tower, shift in enumerate(shifts) if shift >= _SMALLEST_SHIFT]
        # Estimates do not explain exact values, nor do small shifts explain a gap that is much wider.
        if towers and not move.exact and sum(shifts[tower] for tower in towers) >= gap / 2:
            tower = shifts.index(max(shifts))
            return facts.TowerShift(rival.name, tower, *pairs[tower], tuple(each for each in towers if each != tower))
        return None

    def certain_result(self) -> float | None:
        """The result, if the towers whose winners are certain decide the game."""
        standings = Counter(map(self._now.standing, range(TOWERS)))
        ties = sum(self._view.tower_points(tower) == (0.5, 0.5) for tower in range(TOWERS))
        for standing, result in ((Standing.WON, 1.0), (Standing.LOST, 0.0)):
            if 2 * standings[standing] + ties >= WINNING_HALF_POINTS:
                return result
        return None

    def likeness(self, action: int) -> Hashable:
        """Equal for two moves if renaming suits and towers turns one into the other, and the view into itself."""
        if action < FIRST_PLACEMENT:
            return action
        card, tower = placed(self._view, action)
        move = 1 << card, self._now.ours[tower], self._now.theirs[tower]
        return min(tuple(_renamed(cards, suits) for cards in move) for suits in self._suit_symmetries)

    @functools.cached_property
    def _suit_symmetries(self) -> list[tuple[int, ...]]:
        view, now = self._view, self._now
        piles = [*view.state["hand"].tolist(), *view.state["known"].tolist()]
        piles += [] if view.face_up is None else [1 << view.face_up]
        towers, coloured = sorted(zip(now.ours, now.theirs, strict=True)), view.jokers[0] in ("red", "black")
        return [
            suits
            for suits in permutations(range(SUITS))
            if all(_renamed(pile, suits) == pile for pile in piles)
            and sorted((_renamed(ours, suits), _renamed(theirs, suits)) for ours, theirs in towers) == towers
            and not (coloured and (Symmetry(suits).swaps_colours or Symmetry(suits).mixes_colours))
        ]

    def _drawing(self) -> Iterator[Fact]:
        now, card, unseen = self._now, int(self._view.state["face_up"]), self._view.unseen
        if gain := _best_gain(now, card):
            yield facts.PassesUp(card, gain)
        if gain := _best_gain(now.reversed(), card):
            yield facts.Leaves(card, gain)
        open_towers = _open_towers(now)
        improving = {each for each in unseen if any(_better_hand(now, each, tower) for tower in open_towers)}
        matching = sum(_group_in_hand(now, each, open_towers) is not None for each in set(unseen) - improving)
        yield facts.Outs(len(improving), matching, len(unseen))

    def _taking(self) -> Iterator[Fact]:
        now, card, forced = self._now, int(self._view.state["face_up"]), not self._view.hidden_left
        gain, denied = _best_gain(now, card), None if forced else _best_gain(now.reversed(), card)
        yield facts.Takes(card, gain, forced)
        if denied:
            yield facts.Denies(card, denied)
        elif not gain and not forced:
            yield self._support(now.getting(card), card)

    def _placing(self, card: int, tower: int) -> Iterator[Fact]:
        now, after = self._now, self._now.placing(card, tower)
        if (before := now.standing(tower)) != Standing.OPEN:
            yield facts.Discards(card, tower, before)
            return
        side, standing = after.ours[tower], after.standing(tower)
        is_full, gain = side.bit_count() == SIDE_SIZE, _gain_on_side(now, card, tower)
        if gain:
            yield facts.Makes(gain)
        elif is_full:
            yield facts.Fills(tower, hand_so_far(side))
        elif now.ours[tower]:
            yield facts.Adds(card, tower, category_of(span(side, after.our_supply).strongest))
        else:
            yield facts.Opens(card, tower)

        if standing != Standing.OPEN:
            yield facts.Settles(tower, standing)
        elif _is_decided(after, tower):
            yield facts.Ties(tower)
        elif is_full:
            yield facts.Exposed(tower, after.their_span(tower).strongest > span(side, after.our_supply).strongest)
        elif card < DECK_SIZE and (isinstance(gain, BetterHand) or len(set(ranks_of(side))) <= 2):
            yield self._support(after, card)

    def _support(self, after: Prospects, card: int) -> Fact:
        rank, supply = card % RANKS, after.our_supply.without(card)
        twins = supply.within(ONE_RANK << rank)
        possible = cards_in(twins.possible) if supply.most else []
        face_up = possible.count(self._view.state["face_up"])
        return facts.Support(rank, twins.held.bit_count(), face_up, len(possible) - face_up)

    def _ending(self, action: int) -> Iterator[Fact]:
        after = TowerPokerView(copy_states(self._view.states))
        rules.place(after.state, *rules.card_and_tower(action))
        if after.over:
            yield facts.EndsGame({None: Result.DRAWS, self._view.to_move: Result.WINS}.get(after.winner, Result.LOSES))


def _is_decided(prospects: Prospects, tower: int) -> bool:
    return prospects.ours[tower].bit_count() == prospects.theirs[tower].bit_count() == SIDE_SIZE


def _open_towers(now: Prospects) -> list[int]:
    """The open towers on which the player has room, the fullest side first."""
    towers = [tower for tower, side in enumerate(now.ours) if side.bit_count() < SIDE_SIZE]
    towers.sort(key=lambda tower: -now.ours[tower].bit_count())
    return [tower for tower in towers if now.standing(tower) == Standing.OPEN]


def _best_gain(now: Prospects, card: int) -> Gain | None:
    """The most that a card would give the player who got it."""
    towers = _open_towers(now)
    gains = [*(_gain_on_side(now, card, tower) for tower in towers), _group_in_hand(now, card, towers)]
    return max(filter(None, gains), key=_promise, default=None)


def _promise(gain: Gain) -> float:
    """A rough order of gains, on the scale of the categories. It only decides which one is mentioned."""
    if isinstance(gain, BetterHand):
        return gain.category
    if isinstance(gain, GroupInHand):
        return {size: category for category, size in facts.GROUPS.items()}[gain.size] - 0.25
    assert isinstance(gain, FlushDraw | StraightDraw)
    return gain.cards - _SHORTEST_DRAW + 0.5


def _gain_on_side(now: Prospects, card: int, tower: int) -> Gain | None:
    return _better_hand(now, card, tower) or _draw(_with_card(now, card, tower), tower)


def _with_card(now: Prospects, card: int, tower: int) -> Prospects:
    """After the card is placed there, whether the player holds it already or has yet to get it."""
    return (now if (now.our_supply.held >> card) & 1 else now.getting(card)).placing(card, tower)


def _better_hand(now: Prospects, card: int, tower: int) -> BetterHand | None:
    before = now.ours[tower]
    side = before | (1 << card)
    # A joker alone on its side pairs any card, so no card gets the credit for that.
    sure_of = max(hand_so_far(before), Category.PAIR if before & _JOKERS else Category.HIGH_CARD)
    if (category := hand_so_far(side)) <= sure_of or _with_card(now, card, tower).standing(tower) == Standing.LOST:
        return None
    _, rank = max((size, rank) for rank, size in Counter(ranks_of(side)).items())
    return BetterHand(tower, category, rank if category in facts.GROUPS else None)


def _draw(after: Prospects, tower: int) -> Gain | None:
    side = after.ours[tower]
    size, ranks = side.bit_count(), ranks_of(side)
    if not _SHORTEST_DRAW <= size < SIDE_SIZE or len(set(ranks)) < len(ranks):
        return None

    def can_become(category: Category, cards: int) -> bool:
        """With these cards, and perhaps the joker in reserve."""
        strongest = span(side, after.our_supply.within(cards | _JOKERS)).strongest
        reached = strongest != UNFINISHED and category_of(strongest) in (category, Category.STRAIGHT_FLUSH)
        return reached and strongest >= after.their_span(tower).weakest

    suit, *other_suits = {card // RANKS for card in cards_in(side & FULL_DECK)}
    if not other_suits and can_become(Category.FLUSH, ONE_SUIT << (RANKS * suit)):
        return FlushDraw(tower, size, suit)
    for straight in STRAIGHTS:
        lacking = sum(ONE_RANK << rank for rank in straight if rank not in ranks)
        if set(ranks) <= set(straight) and can_become(Category.STRAIGHT, lacking):
            return StraightDraw(tower, size)
    return None


def _group_in_hand(now: Prospects, card: int, open_towers: list[int]) -> GroupInHand | None:
    twins = (now.our_supply.held & (ONE_RANK << card % RANKS)).bit_count()
    has_room = any(now.ours[tower].bit_count() + 2 <= SIDE_SIZE for tower in open_towers)
    return GroupInHand(twins + 1, card % RANKS) if twins and has_room else None


def _renamed(cards: int, suits: tuple[int, ...]) -> int:
    """Suit `s` becomes `suits[s]`, and a joker stays as it is."""
    return (cards & _JOKERS) | sum(((cards >> RANKS * old) & ONE_SUIT) << RANKS * new for old, new in enumerate(suits))
