"""The card network of tower poker. A critic judges each tower, and an actor reads how a move would change that.

A pile of cards is 18 counts: of each rank, of each suit, and of jokers. They are a tensor's first axis, and the
positions are its last, since sums over a short first axis are several times quicker on a CPU.
"""

import torch
from torch import Tensor, nn

from peaktower.envs.tower_poker.observation import layout
from peaktower.envs.tower_poker.rules import JOKER, SEATS, TOWERS
from peaktower.envs.tower_poker.tokens import ABSENT, FACE_UP, HAND, SHOWN, SIDES, TOKENS, UNSEEN
from peaktower.evaluators.cards import DECK_SIZE, RANKS, SUITS

_FIELDS = {field.name: layout(cards=True).slice_of(field.name) for field in layout(cards=True).fields}
_RANKS, _SUITS, _JOKERS = slice(RANKS), slice(RANKS, RANKS + SUITS), slice(RANKS + SUITS, None)
_SIDE_INPUTS, _WHOLE_INPUTS, _CARD_INPUTS, _MOVE_INPUTS = 44, 23, 16, 5
_NEVER = -1e4


def _at_least(counts: Tensor, least: Tensor | int) -> Tensor:
    return (counts - (least - 1)).clamp(0, 1)


def _total(counts: Tensor) -> Tensor:
    return counts.sum(0, keepdim=True)


def _times(matrix: Tensor, counts: Tensor) -> Tensor:
    return (matrix @ counts.flatten(1)).view(matrix.shape[0], *counts.shape[1:])


def _dense(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """From (inputs, ...) to (..., units)."""
    return layer(inputs.flatten(1).T).view(*inputs.shape[1:], layer.out_features)


def _only_suit(side: Tensor) -> Tensor:
    """1 for the suit that all of a side's cards share, if there is one."""
    return _at_least(side[_SUITS], _total(side[_SUITS]).clamp(min=1))


def _leading(side: Tensor) -> Tensor:
    """How many cards share a side's commonest rank, and that rank. Of equally common ones, the highest counts."""
    ranks = torch.arange(RANKS, device=side.device).view(-1, *[1] * (side.dim() - 1))
    key = (16 * side[_RANKS] + ranks).amax(0)
    count = (key / 16).floor()
    return torch.stack([count, (key - 16 * count) * count.sign()])


class TowerPokerNetwork(nn.Module):
    piles: Tensor
    near: Tensor
    by_rank: Tensor
    colours: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        cards, ranks, piles = torch.arange(DECK_SIZE), torch.arange(RANKS), torch.zeros(RANKS + SUITS + 1, TOKENS)
        piles[cards % RANKS, cards] = piles[RANKS + cards // RANKS, cards] = piles[-1, JOKER:] = 1
        apart = (ranks[:, None] - ranks).abs()
        apart[-1, :4] = apart[:4, -1] = ranks[1:5]  # the ace is low too
        constants = {
            "piles": piles,  # each token as a pile of one
            "near": (apart > 0) & (apart < 5),
            "by_rank": torch.stack([ranks * 0 + 1, ranks / 6 - 1, 2 * ((ranks - 12) / 3).exp()]),
            "colours": torch.tensor([[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]]),  # by suit and joker
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant.float(), persistent=False)

        self.own, self.rest = nn.Linear(_SIDE_INPUTS, width), nn.Linear(_SIDE_INPUTS + _WHOLE_INPUTS, width)
        self.board, self.tower, self.result = nn.Linear(width, width), nn.Linear(width, width), nn.Linear(width, 1)
        self.value = nn.Sequential(nn.Linear(width + 3, width), nn.ReLU(), nn.Linear(width, 1))

        half = width // 2
        self.move, self.card = nn.Linear(_SIDE_INPUTS + _MOVE_INPUTS, half), nn.Linear(_CARD_INPUTS, half)
        self.before, self.judged = nn.Linear(_SIDE_INPUTS + 1, half), nn.Linear(width, half)
        self.whole = nn.Linear(_WHOLE_INPUTS + width + 3, half)
        self.logit = nn.Sequential(nn.ReLU(), nn.Linear(half, half), nn.ReLU(), nn.Linear(half, 2))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, values and each tower's result."""
        seen = {name: observations.T[part].float() for name, part in _FIELDS.items()}
        count, placing, size = observations.shape[0], seen["placing"], seen["full_height"]
        lies = placing.new_zeros(TOKENS, ABSENT + 1, count).scatter(1, seen["place"].long()[:, None], 1.0)
        piles = _times(self.piles, lies)
        sides = piles[:, SIDES:ABSENT].view(-1, SEATS, TOWERS, count)
        hands = torch.stack([piles[:, HAND] + piles[:, SHOWN], piles[:, SHOWN + 1]], 1)
        unseen, face_up, joker_suits = piles[:, UNSEEN], piles[:, FACE_UP], self.colours[:, seen["joker"].long()]
        in_game = _at_least(seen["tower_count"], torch.arange(1, TOWERS + 1, device=size.device)[:, None])
        has_room = _at_least(size - sides[RANKS:].sum(0), 1) * in_game

        # The critic judges each tower from its two sides, and the game from the towers.
        pools = hands[:, :, None], unseen[:, None, None], face_up[:, None, None], joker_suits[:, :, None]
        leading = _leading(sides)
        ours, theirs = self._describe(sides, leading.flip(1), *pools, size).unbind(1)
        whole = self._whole(seen, hands, sides, has_room)
        rest = _dense(self.rest, torch.cat([theirs, whole[:, None].expand(-1, TOWERS, -1)]))
        share, first = (in_game / seen["tower_count"])[..., None], (_dense(self.own, ours) + rest).relu()
        board = self.board((share * first).sum(0))
        towers = (self.tower(first) + board).relu()
        half_points = seen["half_points"].reshape(SEATS, TOWERS, -1)
        results = self.result(towers)[..., 0].tanh() * has_room.amax(0) + (half_points[0] - half_points[1]) / 2
        lead = torch.stack([results, results**2, results**3], 2)
        overview = torch.cat([(share * towers).sum(0), lead.sum(0) / 2], 1)
        values = (self.value(overview)[:, 0] + lead[..., 0].sum(0) / 2).tanh()

        # The K cards that can be placed, or else the one that can be taken, each on every tower.
        offered = placing * (lies[:, HAND] + lies[:, SHOWN]) + (1 - placing) * lies[:, FACE_UP]
        row, card = offered.T.nonzero().unbind(1)
        with torch.no_grad():
            pile, held, side, places = self.piles[:, card], hands[..., row], sides[:, 0][..., row], placing[:, row]
            kept, left, room = held[:, 0] - places * pile, unseen[:, row], has_room[0][:, row]
            pools = kept[:, None], left[:, None], (places * face_up[:, row])[:, None], joker_suits[:, :1, row]
            after = self._describe(side + pile[:, None], leading[:, 1][..., row], *pools, size[:, row])
            judged = _dense(self.own, after).add_(rest.index_select(1, row)).relu_()
            judged = self.tower(judged).add_(board.index_select(0, row)).relu_()
            expected = self.result(judged)[..., 0].tanh()
            gain = (expected - results[:, row]) * room
            best, shared = (gain + room - 1).amax(0, keepdim=True), side * pile[:, None]
            move = [expected, 5 * gain, 5 * (gain - best) * room, shared[_RANKS].sum(0), shared[_SUITS].sum(0) / 2]
            wanted = (torch.cat([sides[_RANKS], sides[_SUITS] * _only_suit(sides), sides[_JOKERS]]) * has_room).sum(2)
            alike = torch.cat([kept[:, None], held[:, 1:], left[:, None] / 3, wanted[..., row]], 1) * pile[:, None]
            own = [self.by_rank @ pile[_RANKS], _total(self.near @ pile[_RANKS] * kept[_RANKS]) / 2, 5 * best]
            own += [alike[_RANKS].sum(0), alike[_SUITS].sum(0) / 2, lies[card, SHOWN, row][None]]

        # The actor scores each of those moves, and says how far to trust the critic's gain.
        context = _dense(self.before, torch.cat([ours, results.detach()[None]])) + self.judged(towers.detach())
        context = context + self.whole(torch.cat([whole.T, overview.detach()], 1))
        moves = _dense(self.move, torch.cat([after, torch.stack(move)])) + _dense(self.card, torch.cat(own))
        liking, trust = self.logit(moves + context.index_select(1, row)).unbind(2)
        scores = liking + 10 * (1 + trust) * gain + _NEVER * (1 - room)
        placements = scores.new_zeros(count, JOKER + 1, TOWERS).index_put((row, card), scores.T)
        # Taking is worth the face-up card's best placement, beside 0 for a hidden draw.
        take = scores.new_zeros(count).scatter_add(0, row, scores.amax(0) * (1 - places[0]))
        return torch.cat([torch.stack([0 * take, take], 1), placements.flatten(1)], 1), values, results.T

    def _describe(
        self,
        side: Tensor,
        rival: Tensor,
        hand: Tensor,
        unseen: Tensor,
        face_up: Tensor,
        joker_suits: Tensor,
        size: Tensor,
    ) -> Tensor:
        """What a side's cards share with each other, and with the cards that could still join them.

        `rival` is the `_leading` rank of the side that it faces.
        """
        ranks, cards = side[_RANKS], _total(side[_SUITS])
        room = size - cards - side[_JOKERS]
        is_open, held = _at_least(room, 1), _at_least(hand[_RANKS], 1)
        inputs = [*(_at_least(room, least) for least in range(1, 6)), side[_JOKERS], hand[_JOKERS] * is_open]

        once, twice, thrice = (_at_least(ranks, least) for least in (1, 2, 3))
        joining = []
        for group in (once - twice, twice - thrice, thrice):  # the ranks that lie once, twice, and more often
            inputs.append(_times(self.by_rank, group))
            joining += [_total(group * pool) for pool in (held, hand[_RANKS] - held, unseen[_RANKS] / 3)]
        leading = _leading(side)
        inputs += [_total(_at_least(ranks, 4)), leading[1:] / 6 - 1, (leading - rival).clamp(-1, 1) * rival[:1].sign()]
        joining.append(_total(ranks * face_up[_RANKS]) / 2)

        suit = _only_suit(side)
        is_suited, suited_held = _total(suit), _total(suit * hand[_SUITS])
        joker_fits = _total(suit * joker_suits) * (side[_JOKERS] + hand[_JOKERS] * is_open)
        inputs += [is_suited, is_suited * cards / 3, is_suited * (1 - is_open), joker_fits]
        joining += [suited_held / 2, is_suited * _at_least(suited_held, room), _total(suit * face_up[_SUITS])]
        joining += [_total(suit * unseen[_SUITS]) / 6, is_suited * _at_least(suited_held + 1, room)]

        neighbours = _times(self.near, ranks)
        are_near = _at_least(_total(ranks * neighbours), cards * (cards - 1)) * _at_least(cards, 2)
        fits = _at_least(neighbours, cards) * are_near
        inputs += [are_near * cards / 3, are_near * (1 - is_open)]
        joining += [_total(fits * pool) / 2 for pool in (held, unseen[_RANKS] / 4, face_up[_RANKS])]
        return torch.cat([*inputs, torch.cat(joining) * is_open])

    def _whole(self, seen: dict[str, Tensor], hands: Tensor, sides: Tensor, has_room: Tensor) -> Tensor:
        hand, left = hands[:, 0], seen["hidden_left"]
        pairs = _times(self.by_rank[:2], _at_least(hand[_RANKS], 2))
        alike = [_total(_at_least(hand[_RANKS], 3)), *(_total(_at_least(hand[_SUITS], least)) for least in (3, 4))]
        empty = ((1 - _at_least(sides[RANKS:].sum(0), 1)) * has_room).sum(1)
        stage = [left / 20 - 1, (left / 10).clamp(max=1), (left / 3).clamp(max=1), seen["placing"], seen["seat"]]
        sizes = [1 - seen["tower_count"] / TOWERS, 1 - seen["full_height"] / 5, seen["hand_count"] / 3 - 2]
        counts = [hands[_RANKS].sum(0)[1:] / 3, empty / 3, has_room.sum(1) / 3 - 1, hands[-1]]
        return torch.cat([pairs, *alike, *stage, *sizes, *counts, self.by_rank[1:] @ hand[_RANKS] / 4])
