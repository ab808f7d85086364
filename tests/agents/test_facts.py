"""Every fact of every reason, held against plain models that share no code with the reasons."""

import functools
import itertools
import random
from collections import Counter

import numpy as np
import pytest

from peaktower.agents import hint, load
from peaktower.agents.advice import Comparison, Decided, Fact, Overruled, TooClose
from peaktower.agents.tower_poker import facts as poker
from peaktower.agents.tripeaks import facts as peaks
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.envs.tripeaks import rules

MODES = ("classic", "wild", "split", "random")
PAIR, STRAIGHT, FLUSH, STRAIGHT_FLUSH = 1, 4, 5, 8
GROUPS = {1: 2, 3: 3, 7: 4, 9: 5}


def kinds_in(module):
    """The facts that a module defines, and the gains that they hold."""
    kinds = (kind for kind in vars(module).values() if isinstance(kind, type) and kind.__module__ == module.__name__)
    return {kind for kind in kinds if issubclass(kind, Fact | poker.Gain) and kind is not poker.Gain}


def check_comparison(advice, move, smallest):
    """Returns the rival, and 1 if the move is the advised one of the two or else -1."""
    first, distinct = advice[0], [each for each in advice if each.same_as is None]
    advised = first.name in (move.name, move.same_as)
    rival = next(iter(distinct[1:]), None) if advised else first
    assert {fact.rival for fact in move.facts if isinstance(fact, Comparison)} <= ({rival.name} if rival else set())
    if rival:
        gap = (move.value - rival.value) * (1 if advised else -1)
        assert (TooClose(rival.name) in move.facts) == (abs(gap) < smallest and not move.exact)
        assert (Overruled(rival.name, advised) in move.facts) == (gap <= -smallest)
    return rival, 1 if advised else -1


@functools.cache
def choices(count, size):
    rows = list(itertools.combinations(range(count), size))
    return np.array(rows, np.int64).reshape(len(rows), size)


class Player:
    """Five sides, the cards known to be held, and those of which `most` can still come."""

    def __init__(self, sides, held, possible, most):
        self.sides, self.held, self.most = sides, set(held), most
        self.possible = set(possible) if most else set()

    def getting(self, card):
        return Player(self.sides, self.held | {card}, self.possible - {card}, self.most - 1)

    def placing(self, card, tower):
        sides = [side + [card] * (each == tower) for each, side in enumerate(self.sides)]
        return Player(sides, self.held - {card}, self.possible, self.most)

    def without(self, card):
        return Player(self.sides, self.held, self.possible - {card}, self.most)


class PokerModel:
    """Answers by filling sides in every way, and rating them by the plain model."""

    def __init__(self, plain_rating):
        self.plain_rating, self.ratings, self.rng = plain_rating, {}, random.Random(0)

    def rating(self, cards):
        suits = {card // 13 for card in cards if card < 52}
        key = *sorted(card % 13 if card < 52 else card for card in cards), min(suits) if len(suits) == 1 else None
        if key not in self.ratings:
            self.ratings[key] = self.plain_rating(cards)
        return self.ratings[key]

    def endings(self, player, tower):
        """All the ratings that a side can end with."""
        return self._endings(
            tuple(player.sides[tower]), frozenset(player.held), frozenset(player.possible), player.most
        )

    @functools.lru_cache(maxsize=64)  # noqa: B019
    def _endings(self, side, held, possible, most):
        pool = np.array([*held, *possible], np.int64)
        rows = choices(len(pool), 5 - len(side))
        fills = pool[rows[(rows >= len(held)).sum(axis=1) <= most]]
        # Fillings with the same ranks and the same set of suits rate alike, so one of them is enough.
        suits = np.bitwise_or.reduce(np.where(fills < 52, 1 << fills // 13, 0), axis=1)
        kinds = 16 * (6 ** np.where(fills < 52, fills % 13, 13)).sum(axis=1) + suits * (suits & (suits - 1) == 0)
        return {self.rating([*side, *fill]) for fill in fills[np.unique(kinds, return_index=True)[1]].tolist()}

    def some_ending(self, player, tower):
        pool = [*player.held, *self.rng.sample(sorted(player.possible), min(player.most, len(player.possible), 5))]
        return self.rating(player.sides[tower] + self.rng.sample(pool, 5 - len(player.sides[tower])))

    def can_match(self, ours, theirs, tower):
        """Whether our side can win or tie. A few fillings at random usually show that it can."""
        if any(self.some_ending(ours, tower) >= self.some_ending(theirs, tower) for _ in range(40)):
            return True
        return max(self.endings(ours, tower)) >= min(self.endings(theirs, tower))

    @functools.lru_cache(maxsize=64)  # noqa: B019
    def standing(self, ours, theirs, tower):
        return (
            "lost"
            if not self.can_match(ours, theirs, tower)
            else "open"
            if self.can_match(theirs, ours, tower)
            else "won"
        )

    def category(self, side):
        return self._category(tuple(side))

    @functools.lru_cache(maxsize=1024)  # noqa: B019
    def _category(self, side):
        if len(side) == 5:
            return self.rating(side)[0]
        sizes = sorted(Counter(card % 13 for card in side if card < 52).values(), reverse=True) or [0]
        sizes[0] += max(side, default=0) >= 52
        return 2 if sizes == [2, 2] else {size: category for category, size in GROUPS.items()}.get(sizes[0], 0)

    def improves(self, ours, theirs, card, tower):
        side = ours.sides[tower]
        sure_of = PAIR if len(side) == 1 and side[0] >= 52 else self.category(side)
        if len(side) == 5 or self.category([*side, card]) <= sure_of or self.standing(ours, theirs, tower) != "open":
            return False
        holding = ours if card in ours.held else ours.getting(card)
        return self.can_match(holding.placing(card, tower), theirs.without(card), tower)

    def group_in_hand(self, ours, theirs, card):
        twins = sum(held % 13 == card % 13 for held in ours.held if held < 52)
        roomy = (tower for tower, side in enumerate(ours.sides) if len(side) <= 3)
        return twins + 1 if twins and any(self.standing(ours, theirs, tower) == "open" for tower in roomy) else 0

    def check_gain(self, gain, ours, theirs, card):
        if gain is None:
            assert not any(self.improves(ours, theirs, card, tower) for tower in range(5))
            assert not self.group_in_hand(ours, theirs, card)
        elif isinstance(gain, poker.GroupInHand):
            assert (gain.size, gain.rank) == (self.group_in_hand(ours, theirs, card), card % 13)
        elif isinstance(gain, poker.BetterHand):
            side = [*ours.sides[gain.tower], card]
            assert self.improves(ours, theirs, card, gain.tower) and gain.category == self.category(side)
            matching = [
                rank
                for rank in range(13)
                if sum(each % 13 == rank or each >= 52 for each in side) == GROUPS.get(gain.category)
            ]
            assert gain.rank == max(matching, default=None)
        else:
            after = (ours if card in ours.held else ours.getting(card)).placing(card, gain.tower)
            side, aim = after.sides[gain.tower], FLUSH if isinstance(gain, poker.FlushDraw) else STRAIGHT
            assert self.standing(ours, theirs, gain.tower) == "open" and gain.cards == len(side) < 5
            assert aim == STRAIGHT or all(each // 13 == gain.suit for each in side if each < 52)
            best = max(rating for rating in self.endings(after, gain.tower) if rating[0] in (aim, STRAIGHT_FLUSH))
            theirs = theirs.without(card)
            assert any(best >= self.some_ending(theirs, gain.tower) for _ in range(40)) or best >= min(
                self.endings(theirs, gain.tower)
            )


def players_of(game):
    """The mover and the opponent as the mover knows them, by dealing out the turns that are left."""
    view, us, them = game.view(), game.to_move, 1 - game.to_move
    offered = [] if view.face_up is None else [view.face_up]
    drawers = [(us + view.placing + turn) % 2 for turn in range(view.hidden_left + len(offered))]
    sides = [[view.side(seat, tower) for tower in range(5)] for seat in range(2)]
    jokers = [{"wild": 52, "red": 53, "black": 54}.get(colour) for colour in view.jokers]
    held = [view.hands[seat] + [jokers[seat]] * view.jokers_in_reserve[seat] for seat in range(2)]
    ours = Player(sides[us], held[us], offered + view.unseen * bool(view.hidden_left), drawers.count(us))
    unknown = view.hand_counts[them] - len(view.hands[them])
    return ours, Player(
        sides[them], held[them], view.unseen + offered * (them in drawers), unknown + drawers.count(them)
    )


def check_poker_move(model, game, advice, move):
    (ours, theirs), offered, unseen = players_of(game), game.face_up, game.view().unseen
    card, tower, after, ended = offered, None, ours, game.clone()
    ended.play(move.action)
    if game.placing:
        card, tower = divmod(move.action - 2, 5)
        card = max(ours.held) if card == 52 else card
        after = ours.placing(card, tower)
        before, standing = (model.standing(each, theirs, tower) for each in (ours, after))
        side = after.sides[tower]
        # What is certain must be said, and nothing may be credited to a tower that was settled already.
        assert isinstance(move.facts[0], poker.Discards) == (before != "open")
        assert any(isinstance(fact, poker.Settles) for fact in move.facts) == (standing != before)
        assert move.tower_chances[tower] == {"lost": 0, "won": 1}.get(standing, move.tower_chances[tower])
        assert any(isinstance(fact, poker.EndsGame) for fact in move.facts) == ended.over
    rival, sign = check_comparison(advice, move, 0.005)
    for fact in move.facts:
        assert getattr(fact, "card", card) == card
        assert isinstance(fact, Comparison) or getattr(fact, "tower", tower) == tower
        match fact:
            case poker.Takes():
                assert move.name == "take" and fact.forced == (game.legal_actions() == [1])
                model.check_gain(fact.gain, ours, theirs, card)
            case poker.PassesUp():
                assert move.name == "draw"
                model.check_gain(fact.gain, ours, theirs, card)
            case poker.Denies() | poker.Leaves():
                assert move.name == ("take" if isinstance(fact, poker.Denies) else "draw") and game.hidden_left
                model.check_gain(fact.gain, theirs, ours, card)
            case poker.Outs():
                improving = [each for each in unseen if any(model.improves(ours, theirs, each, at) for at in range(5))]
                matching = [
                    each for each in unseen if each not in improving and model.group_in_hand(ours, theirs, each)
                ]
                assert fact == poker.Outs(len(improving), len(matching), len(unseen))
            case poker.Support():
                later = after if game.placing else ours.getting(card)
                twins = {each for each in range(52) if each % 13 == card % 13} - {card}
                places = later.held, later.possible & {offered}, later.possible & set(unseen)
                assert fact == poker.Support(card % 13, *(len(twins & place) for place in places))
            case poker.Discards():
                assert fact.standing == before
            case poker.Opens():
                assert side == [card]
            case poker.Makes():
                assert fact.gain.tower == tower
                model.check_gain(fact.gain, ours, theirs, card)
            case poker.Adds():
                assert 1 < len(side) < 5 and not model.improves(ours, theirs, card, tower)
                assert fact.ceiling == max(model.endings(after, tower))[0]
            case poker.Fills():
                assert fact.category == model.rating(side)[0]
            case poker.Settles():
                assert fact.standing == standing
            case poker.Ties():
                assert ended.tower_points(tower) == (0.5, 0.5)
            case poker.Exposed():
                rating = model.rating(side)
                beaten = any(model.some_ending(theirs, tower) > rating for _ in range(40))
                assert fact.beatable == (beaten or max(model.endings(theirs, tower)) > rating)
                assert fact.beatable or rating in model.endings(theirs, tower)
            case poker.EndsGame():
                lead = ended.points[game.to_move] - ended.points[1 - game.to_move]
                assert fact.result == ("wins" if lead > 0 else "loses" if lead < 0 else "draws")
            case poker.TowerShift():
                assert (fact.chance, fact.rival_chance) == (
                    move.tower_chances[fact.tower],
                    rival.tower_chances[fact.tower],
                )
                shifts = sign * np.subtract(move.tower_chances, rival.tower_chances)
                assert fact.tower == shifts.argmax() and {fact.tower, *fact.others} == {*np.flatnonzero(shifts >= 0.01)}
            case Decided():
                sure = Counter(model.standing(ours, theirs, each) for each in range(5))
                ties = sum(game.tower_points(each) == (0.5, 0.5) for each in range(5))
                assert move is advice[0] and 2 * sure["won" if fact.result else "lost"] + ties > 5
            case _:
                assert isinstance(fact, TooClose | Overruled)


def poker_positions(games):
    """Games of every mode and hand size, by a good player, a poor one, and one who fills the towers in turn."""
    bots = load("tower-poker", "value"), load("tower-poker", "random")
    for seed in range(games):
        game, rng = TowerPoker(MODES[seed % 4], seed=seed, hand_size=1 + seed % 7), random.Random(seed)
        while not game.over:
            yield game
            in_turn = min(rng.sample(legal := game.legal_actions(), len(legal)), key=lambda action: (action - 2) % 5)
            game.play(in_turn if seed % 3 == 2 and game.placing else bots[seed % 3 % 2].act(game.view()))


def tied_tower():
    """Both players fill the first tower with the same ranks, in mixed suits."""
    turns = [0, 13, 14, 1, 2, 15, 16, 3, 5, 18]
    spare = [card for card in range(52) if card not in turns]
    game = TowerPoker(deck=[*turns[:2], spare[0], *turns[2:], *spare[1:]], hand_size=1)
    for card in turns:
        game.play("draw")
        yield game, 2 + 5 * card
        game.play(2 + 5 * card)


@pytest.mark.manual
def test_every_fact_of_tower_poker_is_true(plain_rating, games=24):
    model, rng, met, positions = PokerModel(plain_rating), random.Random(0), Counter(), 0
    for game, action in itertools.chain(((game, None) for game in poker_positions(games)), tied_tower()):
        # Only an adviser without values of its own is ever overruled.
        advice, positions = hint(game.view(), "value" if positions % 9 else "random"), positions + 1
        move = next((each for each in advice if each.action == action), rng.choice([advice[0], rng.choice(advice)]))
        check_poker_move(model, game, advice, move)
        met.update(type(each) for fact in move.facts for each in (fact, getattr(fact, "gain", None)))
    assert positions > 2000 and set(met) >= kinds_in(poker) | {TooClose, Overruled, Decided}


BELOW = {0: (3, 4), 1: (5, 6), 2: (7, 8), 3: (9, 10), 4: (10, 11), 5: (12, 13), 6: (13, 14), 7: (15, 16), 8: (16, 17)}
BELOW |= {slot: (slot + 9, slot + 10) for slot in range(9, 18)}


def face_up(board):
    return [slot for slot in board if not any(cover in board for cover in BELOW.get(slot, ()))]


def fitting(board, card):
    return [slot for slot in face_up(board) if board[slot] is not None and (board[slot] - card) % 13 in (1, 12)]


def less(board, slot):
    return {other: card for other, card in board.items() if other != slot}


def chain_on(board, card):
    return max((1 + chain_on(less(board, slot), board[slot]) for slot in fitting(board, card)), default=0)


def waits_for(slot, other):
    return any(cover == other or waits_for(cover, other) for cover in BELOW.get(slot, ()))


def measured(view, action, measure):
    board, rest = view.board, less(view.board, action)
    match measure:
        case "chain":
            return chain_on(board, view.stock[0]) if action == 28 else 1 + chain_on(rest, board[action])
        case "turned_up":
            return len(set(face_up(rest)) - set(face_up(board)))
        case "held_back":
            return sum(waits_for(slot, action) for slot in board)
    return sum(bool(set(fitting(board, rank)) - {action}) for rank in range(13))


def check_tripeaks_move(game, view, advice, move):
    board, slot, after = view.board, move.action, game.clone()
    after.play(slot)
    turned = [board[each] for each in face_up(less(board, slot)) if each not in face_up(board)]
    rival, sign = check_comparison(advice, move, 2)
    for fact in move.facts:
        match fact:
            case peaks.Scores():
                assert fact == peaks.Scores(after.score - game.score, slot in (0, 1, 2), len(board) == 1)
            case peaks.Chain():
                assert slot != 28 and fact.length == measured(view, slot, "chain") > 1
            case peaks.TurnsUp():
                assert Counter([*fact.known, *[None] * fact.unknown]) == Counter(turned)
            case peaks.DeadEnd():
                assert None not in turned and not fitting(after.board, after.open_card) and fact.ends_game == after.over
            case peaks.PassesOver():
                assert slot == 28 and fact.fitting == len(fitting(board, view.open_card))
            case peaks.EndsStreak():
                assert fact.streak == game.streak > after.streak
            case peaks.NextCard():
                assert fact == peaks.NextCard(view.stock[0], chain_on(board, after.open_card))
            case peaks.NextCardOdds():
                useful = sum(bool(fitting(board, card)) for card in view.unseen)
                assert view.stock[0] is None and fact == peaks.NextCardOdds(useful, len(view.unseen))
            case peaks.Lead():
                assert fact.points == move.value - rival.value and fact.points * sign > 0
                counts = tuple(measured(view, each.action, fact.measure) for each in (move, rival))
                assert (fact.count, fact.rival_count) == counts and (counts[0] > counts[1]) == (fact.points > 0)
            case _:
                assert isinstance(fact, TooClose | Overruled)


@pytest.mark.parametrize(("known_share", "games"), [(0, 45), (0.5, 15)])
def test_every_fact_of_tripeaks_is_true(known_share, games, monkeypatch):
    # A fact must be true whatever the values, so the quickest will do.
    monkeypatch.setattr("peaktower.agents.advice.foresight.rate", lambda view, rater, key: rater.rate(view, key))
    rng, met, positions = random.Random(0), Counter(), 0
    for seed in range(games):
        game, known = TriPeaks(seed), [place for place in range(52) if rng.random() < known_share]
        while not game.over:
            view = game.view()
            view.state["deck"][known] = game.state["deck"][known]
            rules.index_ranks(view.state)
            advice, positions = hint(view, "value"), positions + 1
            for move in advice:
                check_tripeaks_move(game, view, advice, move)
                met.update(map(type, move.facts))
            game.play(advice[0].action if rng.random() < 0.9 else rng.choice(advice).action)
    assert positions > 40 * games and set(met) >= kinds_in(peaks) - (set() if known_share else {peaks.NextCard})
