"""Self-play of tower poker's values with an actor on top. Both learn from every round, and from both seats.

The critic learns by TD(λ), as without an actor. The actor, and the trust in the critic, follow PPO's clipped gradient
over the shortlist. The tells learn which unseen cards the other seat held.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from peaktower.agents.kernel_types import Floats, Struct, Structs, has_bit, record_dtype
from peaktower.agents.networks.policy import sample
from peaktower.agents.networks.sparse import INPUTS
from peaktower.agents.tower_poker import actor, actor_critic, afterstates, tells, value
from peaktower.agents.tower_poker.actor_critic import FIRST_TRUST, SHORTLIST, Network, Workspace
from peaktower.agents.tower_poker.afterstates.rows import MOVE, TOWER, WHOLE
from peaktower.agents.tower_poker.value import OUTPUTS, PARTS
from peaktower.envs.arrays import Games, Views
from peaktower.envs.bots import Bot
from peaktower.envs.engine import put_states, take_states
from peaktower.envs.game_ids import ROWS
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.rules import MAX_MOVES, SEATS, TOWERS
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit
from peaktower.evaluators.keys import Keys, fold, random_bit
from peaktower.experiments.afterstates import logits_and_values
from peaktower.experiments.policy import log_softmax_by_position
from peaktower.experiments.value.models import ValueModel
from peaktower.experiments.value.self_play import BEFORE, CHOSEN, fill_returns, rows_of

_CLIP_RANGE = 0.2
# With a smaller chance of either result, a choice teaches the actor nothing, and entropy alone would shape it.
_DECIDED = 0.01
# In place of the mover of a row that holds no move of the network's.
_NOT_RECORDED = -1

#: The shortlist of one move, laid out as the afterstates list all moves.
SHORTLIST_INPUTS = record_dtype(
    moves=np.int8,
    action=(np.int8, (SHORTLIST, 2)),
    tower_of=(np.int8, SHORTLIST),
    whole_inputs=(np.int8, WHOLE.itemsize),
    tower_inputs=(np.int8, (TOWERS, TOWER.itemsize)),
    move_inputs=(np.int8, (SHORTLIST, MOVE.itemsize)),
    log_odds=(np.float32, SHORTLIST),
)
#: The move that was played, and what the losses need to know of it.
STEP = record_dtype(
    played=np.int64,
    tuned=(np.float32, TOWERS),
    teaches=np.bool_,
    stage=np.int64,
    place=np.int64,  # of the move on the shortlist
    log_probability=np.float32,
    advantage=np.float32,
    # Of one unseen card: its kind or -1, the log-odds that a uniform hand holds it, and whether the real one did.
    kind=np.int64,
    uniform=np.float32,
    held=np.float32,
)


class Experience(NamedTuple):
    """One row for each move that was played."""

    views: States
    shortlists: Structs
    steps: Structs
    #: (N, outputs): what the critic should have said of the afterstate.
    targets: Floats


class ActorCriticTrainer:
    """`temperature` weighs the entropy bonus, in results from 0 to 1. `actor_trace` is the advantages' λ.

    With an `opponent`, the network plays and learns from one seat only, and the tells stay as they are.
    """

    network = "actor-critic"

    def __init__(self, temperature: float, actor_trace: float, opponent: Bot | None = None) -> None:
        self.temperature, self.actor_trace, self.opponent = temperature, actor_trace, opponent

    def play(self, networks: Structs, games: States, keys: Keys, td_lambda: float) -> Experience:
        """Moves are drawn from the softmax of their logits."""
        shape = len(games), MAX_MOVES
        views, shortlists, steps = (np.empty(shape, kind) for kind in (games.dtype, SHORTLIST_INPUTS, STEP))
        out = Experience(views, shortlists, steps, np.empty((*shape, OUTPUTS), np.float32))
        values = np.zeros((*shape, 2, OUTPUTS), np.float32)
        out.views["to_move"] = _NOT_RECORDED
        if self.opponent is None:
            _play_all(networks[0], _workspace(networks), games, keys, out, values)
        else:
            for seat in range(SEATS):
                rows = np.flatnonzero(keys % SEATS == seat)
                some, learner = Games(TowerPoker, take_states(games, rows)), _Learner(networks, rows, out, values)
                some.play_out([learner if each == seat else self.opponent for each in range(SEATS)], keys=keys[rows])
                put_states(games, rows, some.states)
        _fill_targets(games, td_lambda, self.actor_trace, out, values)
        recorded = out.views["to_move"] != _NOT_RECORDED
        return Experience(*(rows_of(array, recorded) for array in out))

    def examples(self, model: ValueModel, moves: Experience, rows: Integers) -> Structs:
        """The (N, parts) inputs of the critic for these moves' afterstates."""
        parts = np.empty((len(rows), PARTS), INPUTS)
        _describe_all(_workspace(model.network), moves.views, moves.steps, rows, parts)
        return parts

    def losses(self, model: ValueModel, moves: Experience, rows: Integers) -> dict[str, Tensor]:
        steps = rows_of(moves.steps, rows)
        guesses, teaching = steps[steps["kind"] >= 0], rows[steps["teaches"]]
        log_odds = _field(guesses, "uniform") + model.get_parameter("tells")[_field(guesses, "kind")]
        return {
            "loss": model.loss(self.examples(model, moves, rows), torch.from_numpy(moves.targets[rows])),
            "actor_loss": self._actor_loss(model, rows_of(moves.shortlists, teaching), steps[steps["teaches"]])
            / len(rows),
            "tells_loss": binary_cross_entropy_with_logits(log_odds, _field(guesses, "held"), reduction="sum")
            / len(rows),
        }

    def _actor_loss(self, model: ValueModel, shortlists: Structs, steps: Structs) -> Tensor:
        advantages, log_probabilities = _field(steps, "advantage"), shortlist_policy(model, shortlists, steps)
        played = torch.from_numpy(shortlists["moves"].cumsum() - shortlists["moves"] + steps["place"])
        ratios = (log_probabilities[played] - _field(steps, "log_probability")).exp()
        gain = torch.minimum(ratios * advantages, ratios.clamp(1 - _CLIP_RANGE, 1 + _CLIP_RANGE) * advantages)
        return self.temperature * (log_probabilities * log_probabilities.exp()).sum() - gain.sum()


class _Learner(Bot):
    """Plays the network against another bot, and records each move in the row of its game."""

    def __init__(self, networks: Structs, rows: Integers, out: Experience, values: Floats) -> None:
        self.networks, self.rows, self.out, self.values = networks, rows, out, values

    def act_batch(self, views: Views, keys: Keys) -> Integers:
        rows, work = self.rows[views.game_ids % ROWS], _workspace(self.networks)
        _move_all(self.networks[0], work, views.states, keys, rows, self.out, self.values)
        actions: Integers = self.out.steps["played"][rows, views.states["moves"]]
        return actions


def shortlist_policy(model: ValueModel, shortlists: Structs, steps: Structs) -> Tensor:
    """The (M,) log-probabilities of the moves on N shortlists."""
    found = afterstates.unpack(shortlists)
    position = torch.from_numpy(found.position)
    trust = FIRST_TRUST * model.get_parameter("trust").exp()[_field(steps, "stage")]
    # Only differences count, and these are small enough to keep their digits.
    log_odds = shortlists["log_odds"] - shortlists["log_odds"][:, :1]
    listed = torch.from_numpy(log_odds[np.arange(SHORTLIST) < shortlists["moves"][:, None]])
    logits, _ = logits_and_values(model, TowerPoker.name, found)
    return log_softmax_by_position(logits + trust[position] * listed, position, trust)


def _field(records: Structs, name: str) -> Tensor:
    return torch.from_numpy(records[name].copy())


def _workspace(networks: Structs) -> Workspace:
    return np.zeros(1, actor_critic.workspace(networks.dtype))[0]


@kernel
def _play_all(network: Network, work: Workspace, games: States, keys: Keys, out: Experience, values: Floats) -> None:
    for row in range(len(games)):
        game = games[row]
        while not game.over:
            at, key = (row, game.moves), fold(keys[row], game.moves)
            copy_record(out.views[at], game)
            rules.hide(out.views[at], game.to_move)
            _choose(network, work, out.views[at], key, out.shortlists[at], out.steps[at], values[at])
            _sample_a_card(out.steps[at], out.views[at], game, ~key)
            rules.play(game, out.steps[at].played)


@kernel
def _move_all(
    network: Network, work: Workspace, views: States, keys: Keys, rows: Integers, out: Experience, values: Floats
) -> None:
    for index, row in enumerate(rows):
        at = row, views[index].moves
        copy_record(out.views[at], views[index])
        _choose(network, work, out.views[at], keys[index], out.shortlists[at], out.steps[at], values[at])


@kernel(allocates=True)
def _fill_targets(games: States, td_lambda: float, actor_trace: float, out: Experience, values: Floats) -> None:
    """Fill in the targets and the advantages of finished games."""
    outcome, returns = np.empty(OUTPUTS, np.float32), np.zeros((MAX_MOVES, 1), np.float32)
    for row in range(len(games)):
        for seat in range(SEATS):
            value.outcome(games[row], seat, outcome)
            fill_returns(out.views[row], values[row], seat, td_lambda, outcome, out.targets[row])
            value.outcome(games[row], seat, outcome)
            fill_returns(out.views[row], values[row], seat, actor_trace, outcome, returns)
        for move in range(games[row].moves):
            out.steps[row, move].advantage = returns[move, 0] - values[row, move, BEFORE, 0]


@kernel
def _choose(
    network: Network, work: Workspace, view: State, key: int, shortlist: Struct, step: Struct, values: Floats
) -> None:
    count, highest, total = actor_critic.rate_favourites(network, work, view), -np.inf, 0.0
    for row in range(count):
        work.combined[row] = work.combined[row] if has_bit(work.listed, row) else -np.inf
        highest = max(highest, work.combined[row])
    for row in each_bit(work.listed):
        total += math.exp(work.combined[row] - highest)
    chosen = sample(work.combined[:count], 1.0, key, True)
    for output in range(OUTPUTS):
        values[CHOSEN, output], values[BEFORE, output] = work.estimate[chosen, output], 0
        for row in each_bit(work.listed):
            values[BEFORE, output] += math.exp(work.combined[row] - highest) / total * work.estimate[row, output]
    step.played, step.stage, step.kind = work.action[chosen], actor_critic.stage_of(view), -1
    step.place = count_bits(work.listed & ((1 << chosen) - 1))
    step.log_probability = work.combined[chosen] - highest - math.log(total)
    step.teaches = count_bits(work.listed) > 1 and _DECIDED < values[BEFORE, 0] < 1 - _DECIDED
    for tower in range(TOWERS):
        step.tuned[tower] = work.actor[0].features[0].tuned[chosen, tower]
    _keep_shortlist(shortlist, work)


@kernel
def _keep_shortlist(shortlist: Struct, work: Workspace) -> None:
    seen = actor.described(work.actor[0])
    shortlist.moves = count_bits(work.listed)
    shortlist.log_odds[:] = 0
    _copy(shortlist.whole_inputs, seen.whole_inputs)
    for tower in range(TOWERS):
        _copy(shortlist.tower_inputs[tower], seen.tower_inputs[tower])
    for place, row in enumerate(each_bit(work.listed)):
        shortlist.tower_of[place], shortlist.log_odds[place] = seen.tower_of[row], work.log_odds[row]
        _copy(shortlist.action[place], seen.action[row])
        _copy(shortlist.move_inputs[place], seen.move_inputs[row])


@kernel(forceinline=True)
def _copy(target: Structs, source: Structs) -> None:
    for place in range(len(target)):
        target[place] = source[place]


@kernel
def _sample_a_card(step: Struct, view: State, game: State, key: int) -> None:
    unseen, hand = rules.unseen_cards(view), game.hand[1 - view.to_move]
    if unseen & hand and unseen & ~hand:
        card = random_bit(key, unseen)
        step.kind, step.held = tells.kind_of(view, card), has_bit(hand, card)
        step.uniform = math.log(count_bits(unseen & hand) / count_bits(unseen & ~hand))


@kernel
def _describe_all(work: Workspace, views: States, steps: Structs, rows: Integers, parts: Structs) -> None:
    for index, row in enumerate(rows):
        actor_critic.describe(parts[index], work, views[row], steps[row].played, steps[row].tuned)
