"""The facts about a TriPeaks move. They follow from the view, and `facts` says what each one claims."""

from collections.abc import Hashable, Iterator, Sequence

from peaktower.agents.advice import Advice, Comparison, Fact
from peaktower.agents.tripeaks import facts
from peaktower.agents.tripeaks.facts import Measure
from peaktower.envs.pictures.tripeaks_text import row_and_column
from peaktower.envs.state import Integers
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.envs.tripeaks.observation import chain_length
from peaktower.envs.tripeaks.rules import COVERED_BY, COVERS, DRAW, SLOTS
from peaktower.evaluators.cards import RANKS, cards_in

_PLACES = [row_and_column(slot) for slot in range(SLOTS)]
#: By slot: the slots that it covers, and those that cover it.
_TOUCHING = COVERS | COVERED_BY


class Reasons:
    def __init__(self, view: TriPeaksView) -> None:
        self._view, self._cards = view, view.board
        self._board, self._face_up = int(view.state["board"]), int(view.state["face_up"])

    def facts(self, action: int) -> list[Fact]:
        return list(self._drawing() if action == DRAW else self._playing(action))

    def tower_chances(self, action: int, estimates: Sequence[float]) -> None:
        return None

    def contrast(self, move: Advice, rival: Advice, advised: bool) -> Comparison | None:
        """The first measure that speaks for the advised one of the two moves, which has the higher value."""
        ours, theirs = self._measures(move.action), self._measures(rival.action)
        for measure in Measure:
            if measure in ours and measure in theirs and (ours[measure] - theirs[measure]) * (1 if advised else -1) > 0:
                return facts.Lead(rival.name, move.value - rival.value, measure, ours[measure], theirs[measure])
        return None

    def certain_result(self) -> None:
        return None

    def likeness(self, action: int) -> Hashable:
        """Equal for two cards that have the same place in two like groups of cards, or in one that is symmetric."""
        if action == DRAW:
            return action
        ranks = {slot: -1 if card is None else card % RANKS for slot, card in self._cards.items()}
        group = [(*_PLACES[slot], ranks[slot]) for slot in cards_in(self._linked(action, _TOUCHING))]
        _, own_column = _PLACES[action]
        readings = ([(row, way * (column - own_column), rank) for row, column, rank in group] for way in (1, -1))
        return _PLACES[action][0], tuple(min(map(sorted, readings)))

    def _playing(self, slot: int) -> Iterator[Fact]:
        view, clears = self._view, len(self._cards) == 1
        points = rules.play_points(slot, view.streak) + (rules.clearing_points(view.stock_left) if clears else 0)
        yield facts.Scores(points, slot < rules.PEAKS, clears)
        if (chain := self._chain(slot)) > 1:
            yield facts.Chain(chain)
        turned = [self._cards[each] for each in cards_in(rules.turned_up_by(self._board, slot))]
        if turned:
            yield facts.TurnsUp(tuple(card for card in turned if card is not None), turned.count(None))
        if chain == 1 and None not in turned and not clears:
            yield facts.DeadEnd(not view.stock_left)

    def _drawing(self) -> Iterator[Fact]:
        view = self._view
        yield facts.PassesOver(fitting := len(view.legal_actions()) - 1)
        if fitting and view.streak:
            yield facts.EndsStreak(view.streak)
        if (card := view.stock[0]) is not None:
            yield facts.NextCard(card, self._chain_on(card))
        else:
            useful = self._ranks_to_play_on(self._face_up)
            yield facts.NextCardOdds(sum(unseen % RANKS in useful for unseen in view.unseen), len(view.unseen))

    def _measures(self, action: int) -> dict[Measure, int]:
        """Those that can be told from the view, and that mean something for the move."""
        spread = {Measure.SPREAD: len(self._ranks_to_play_on(self._face_up & ~(1 << action)))}
        if action == DRAW:
            card = self._view.stock[0]
            return spread | {Measure.TURNED_UP: 0} | ({} if card is None else {Measure.CHAIN: self._chain_on(card)})
        return spread | {
            Measure.CHAIN: self._chain(action),
            Measure.TURNED_UP: rules.turned_up_by(self._board, action).bit_count(),
            Measure.HELD_BACK: self._linked(action, COVERS).bit_count() - 1,
        }

    def _chain(self, slot: int) -> int:
        return chain_length(self._view.state, self._board, self._face_up, slot)

    def _chain_on(self, card: int) -> int:
        fitting = rules.slots_that_fit(self._view.state, card % RANKS) & self._face_up
        return max(map(self._chain, cards_in(fitting)), default=0)

    def _ranks_to_play_on(self, slots: int) -> set[int]:
        return {rank for rank in range(RANKS) if rules.slots_that_fit(self._view.state, rank) & slots}

    def _linked(self, slot: int, links: Integers) -> int:
        """The slot, and every card on the board to which a path of these links leads from it."""
        reached, waiting = 1 << slot, [slot]
        while waiting:
            fresh = int(links[waiting.pop()]) & self._board & ~reached
            reached |= fresh
            waiting += cards_in(fresh)
        return reached
