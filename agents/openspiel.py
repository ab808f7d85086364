"""OpenSpiel's bots, policies and agents as bots. Each is shown a state whose hidden cards are sampled from the view."""

import contextlib
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.rl_environment import Environment, ObservationType

from peaktower.agents.adapters.adapting import seat_of
from peaktower.agents.adapters.players import UsersBot
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction, PolicyBot, checked_batch
from peaktower.envs.game import View
from peaktower.envs.games import game_spec
from peaktower.envs.openspiel import sampled_state
from peaktower.evaluators.checks import flag
from peaktower.evaluators.keys import Keys


class SpielBot(UsersBot):
    """A `pyspiel.Bot` for either seat, or one for each. It is only asked to `step`, and hears of no other move.

    Given agents that learn, such as NFSP's, it returns a `SpielAgentBot` of them.

    Args:
        game: "tripeaks" or "tower-poker".
        *bots: One bot that can take any seat, or those of seat 0 and seat 1.
        seed: For the sampling of hidden cards in `act`.

    Raises:
        ValueError: A single bot may be tied to one seat, or it is one of OpenSpiel's searches in C++.
    """

    def __new__(cls, game: str = "", *bots: Any, **options: Any) -> Any:
        return SpielAgentBot(game, *bots, **options) if any(map(_is_agent, bots)) else super().__new__(cls)

    def __init__(self, game: str, *bots: Any, seed: int | None = 0) -> None:
        super().__init__(seed)
        self.game, self.bots, seats = game, bots, game_spec(game).seats
        if len(bots) not in (1, seats):
            raise ValueError(f"give one of OpenSpiel's bots, or one for each of the {seats} seats")
        if any(isinstance(bot, pyspiel.MCTSBot | pyspiel.ISMCTSBot) for bot in bots):
            raise ValueError("OpenSpiel's searches in C++ crash on any game in Python: take those of open_spiel.python")
        # A bot in C++ does not tell its seat, and in the wrong one it crashes the process.
        if len(bots) < seats and (type(bots[0]) is pyspiel.Bot or hasattr(bots[0], "player_id")):
            raise ValueError(
                "this OpenSpiel bot is made for one seat, but a bot plays both. Give one for each seat, "
                "as in load(game, [first, second])"
            )

    def act(self, view: View[Any]) -> int:
        state = sampled_state(view, int(self.rng.integers(1 << 63)))
        bot = self.bots[view.to_move % len(self.bots)]
        if getattr(bot, "_resampler_cb", True) is not None:
            return int(bot.step(state))
        # ISMCTS without a resampler of its own would use a generator in C++ that nothing can seed.
        bot.set_resampler(lambda state, player: state.resample_from_infostate(player, self.rng.random))
        try:
            return int(bot.step(state))
        finally:
            bot.set_resampler(None)


class SpielPolicyBot(UsersBot, PolicyBot):
    """An OpenSpiel policy, such as the average policy of one of its solvers.

    Its chances are scaled to add up to 1, since Deep CFR and others only leave out those of the illegal actions.
    """

    def __init__(self, policy: Any, seed: int | None = 0) -> None:
        super().__init__(seed)
        self.spiel_policy = policy

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        # A state is slow to make, and a policy depends only on what its player knows. So equal views share one.
        digests, firsts, places = np.unique(views.digests, return_index=True, return_inverse=True)
        policy = np.zeros((len(digests), views.view_type.engine.rules.ACTIONS), np.float32)
        for row, (view, digest) in enumerate(zip(views[firsts], digests.tolist(), strict=True)):
            chances = self.spiel_policy.action_probabilities(sampled_state(view, digest % (1 << 64)))
            policy[row, list(chances)] = list(chances.values())
        totals = policy.sum(axis=1, keepdims=True)
        policy /= np.where(totals > 0, totals, 1)
        return policy[places]


class SpielAgentBot(SpielPolicyBot):
    """OpenSpiel's `rl_agent` agents, one for each seat. They play as in evaluation, and NFSP by its average policy.

    Args:
        game: "tripeaks" or "tower-poker".
        *agents: In any order, since each knows its seat.
        seed: For the randomness of `act`.
        use_observation: They were trained on the observation tensor, not on that of the information state.

    Raises:
        ValueError: A seat has no agent, or has two.
    """

    def __init__(self, game: str, *agents: Any, seed: int | None = 0, use_observation: bool = False) -> None:
        seats = list(range(game_spec(game).seats))
        given = [seat_of(agent, seat) for seat, agent in enumerate(agents)]
        if sorted(given) != seats or not all(map(_is_agent, agents)):
            raise ValueError(
                f"an OpenSpiel agent plays one seat, so give a list of agents whose player ids are {seats}, not {given}"
            )
        by_seat = [agents[given.index(seat)] for seat in seats]
        super().__init__(_AgentsPolicy(by_seat, flag(use_observation, "use_observation")), seed)
        self.game = game


class _AgentsPolicy:
    def __init__(self, agents: Sequence[Any], use_observation: bool) -> None:
        self.agents = agents
        self.observation_type = ObservationType.OBSERVATION if use_observation else ObservationType.INFORMATION_STATE

    def action_probabilities(self, state: Any) -> dict[int, float]:
        # The environment makes the time step, so that it is just what the agent saw in training.
        env = Environment(state.get_game(), observation_type=self.observation_type)
        env.set_state(state)
        agent = self.agents[state.current_player()]
        # NFSP is left in either of its modes by its last episode, and only the average approaches an equilibrium.
        is_nfsp = hasattr(agent, "temp_mode_as")
        with agent.temp_mode_as(type(agent.mode).AVERAGE_POLICY) if is_nfsp else contextlib.nullcontext():
            if hasattr(agent, "post_step"):  # PPO, which steps a vector environment
                [output] = agent.step([env.get_time_step()], is_evaluation=True)
            else:
                output = agent.step(env.get_time_step(), is_evaluation=True)
        return {action: float(output.probs[action]) for action in state.legal_actions()}


def _is_agent(player: Any) -> bool:
    """Not all of them derive from `AbstractAgent`. A `pyspiel.Bot` has a `step` too, which takes only a state."""
    step = getattr(type(player), "step", None)
    return inspect.isfunction(step) and "is_evaluation" in inspect.signature(step).parameters
