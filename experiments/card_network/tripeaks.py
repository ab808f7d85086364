"""The card network of TriPeaks. The same layers judge the position after each legal move.

Ranks are counted from the card that the move leaves open, in the direction in which it went. Suits play no part.
"""

import torch
from torch import Tensor, nn

from peaktower.envs.tripeaks.observation import layout
from peaktower.envs.tripeaks.rules import ACTIONS, COVERED_BY, DRAW, SLOTS
from peaktower.envs.tripeaks.tokens import BOARD, STOCK, UNSEEN
from peaktower.evaluators.cards import DECK_SIZE, RANKS

_FIELDS = {field.name: layout(cards=True).slice_of(field.name) for field in layout(cards=True).fields}
_ROWS = (3, 6, 9, 10)
_INPUTS = 7 * RANKS + 2 * SLOTS + 10
#: The points that an output of 1 stands for.
_POINTS = 300


class TriPeaksNetwork(nn.Module):
    covers: Tensor
    lies_over: Tensor
    by_slot: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        covers = ((torch.tensor(COVERED_BY) >> torch.arange(SLOTS)[:, None]) & 1).float()  # by lower and upper slot
        lies_over = torch.linalg.matrix_power(covers + torch.eye(SLOTS), len(_ROWS)).clamp(max=1)
        rows = torch.arange(len(_ROWS)).repeat_interleave(torch.tensor(_ROWS))
        by_slot = torch.stack([torch.ones(SLOTS), rows == 0, rows / 3, lies_over.sum(1) / 6])
        for name, constant in {"covers": covers, "lies_over": lies_over, "by_slot": by_slot}.items():
            self.register_buffer(name, constant, persistent=False)
        self.judge = nn.Sequential(
            nn.Linear(_INPUTS, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2)
        )

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        seen = {name: observations[:, part].float() for name, part in _FIELDS.items()}
        count, place = observations.shape[0], seen["place"]
        ranks = torch.arange(DECK_SIZE, device=place.device) % RANKS
        lying = place.new_zeros(count, STOCK + 1).scatter_add(1, place.long().clamp(max=STOCK), 0 * place + 1 + ranks)
        known, slot_rank = lying[:, BOARD:STOCK].clamp(max=1), lying[:, BOARD:STOCK] - 1
        to_come = ((place == UNSEEN) | (place >= STOCK)).float().view(count, -1, RANKS).sum(1)
        open_rank = seen["open_card"] % RANKS

        # The M legal moves. A draw leaves the ranks as they are, since its card is unknown.
        row, action = masks.nonzero().unbind(1)
        chosen = torch.eye(ACTIONS, device=place.device)[action]
        played, draws, slot_rank = chosen[:, :DRAW], chosen[:, DRAW:], slot_rank[row]
        rank = (played * slot_rank).sum(1, keepdim=True) + draws * open_rank[row]
        direction = 1 - 2 * ((rank - open_rank[row]) % RANKS - 1).clamp(0, 1)
        board, known = (known @ self.lies_over).clamp(max=1)[row] - played, known[row] - played
        over = board @ self.covers
        uncovered = board * (1 - over).clamp(min=0)
        shown, turning = uncovered * known, uncovered * (1 - known)

        distance = (direction * (slot_rank - rank) + RANKS + RANKS).long() % RANKS
        turns_up = (board * (1 - (over - 1).abs())) @ self.covers.T
        traits = torch.cat([self.by_slot.expand(row.shape[0], -1, -1), turns_up[:, None]], 1) * shown[:, None]
        by_rank = traits.new_zeros(*traits.shape[:2], RANKS).scatter_add(2, distance[:, None].expand_as(traits), traits)
        unseen = to_come[row].gather(1, (rank + direction * ranks[:RANKS] + RANKS).long() % RANKS)
        stock, streak = seen["stock_left"][row] - draws, (seen["streak"][row] + 1) * (1 - draws)
        cards, turned = board.sum(1, keepdim=True), turning.sum(1, keepdim=True)
        numbers = [draws, stock / 12 - 1, stock.clamp(max=4) / 4, streak / 5, draws * seen["streak"][row] / 5]
        numbers += [cards / 14 - 1, cards.clamp(max=4) / 4, turned, cards.clamp(max=1), played @ self.by_slot[1:2].T]
        inputs = [by_rank.flatten(1), by_rank[:, 0].clamp(max=1), unseen / 2 - 1, board, turning, *numbers]
        liking, worth = self.judge(torch.cat(inputs, 1)).unbind(1)

        # A move's worth guides its logit, and the position's value is the mean worth of the moves that would be played.
        logits = worth.new_full((count, ACTIONS), -1e4).index_put((row, action), liking + 10 * worth.detach())
        chances = logits.detach().softmax(1)[row, action]
        return logits, _POINTS * worth.new_zeros(count).scatter_add(0, row, chances * worth)
