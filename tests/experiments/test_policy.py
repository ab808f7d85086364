import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from peaktower.agents import load
from peaktower.agents.symmetries import Symmetry
from peaktower.arena import measure
from peaktower.envs import TowerPokerBatch, TriPeaksBatch
from peaktower.envs.sb3 import make_vec_env
from peaktower.experiments import alphazero_example, selfplay_example
from peaktower.experiments.policy import MoveNetwork, MovePolicy


def positions(game):
    """The views, observations and masks along some games."""
    batch = TriPeaksBatch(8, seed=0, lookahead=True) if game == "tripeaks" else TowerPokerBatch(8, "random", seed=0)
    bot, steps, views = load(game, "greedy"), [batch.reset()], [batch.views()]
    for _ in range(90):
        steps.append(batch.step(batch.ask(bot)))
        views.append(batch.views())
    observations, masks = ([getattr(step, name) for step in steps] for name in ("observation", "action_mask"))
    return views, np.concatenate(observations), np.concatenate(masks)


@pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])
def test_the_bot_and_the_torch_network_agree(game):
    views, observations, masks = positions(game)
    logits = torch.tensor(np.concatenate(list(map(load(game, "ppo-v1").logits, views))))
    log_probabilities, _ = MoveNetwork.load(game, "ppo-v1")(observations, masks)
    torch.testing.assert_close(log_probabilities.exp(), logits.softmax(1), atol=1e-4, rtol=0)


def test_the_network_is_symmetric_in_suits_and_towers():
    network, symmetry = MoveNetwork.load("tower-poker", "ppo-v1"), Symmetry((2, 0, 3, 1), (3, 0, 4, 1, 2))
    observations, masks = positions("tower-poker")[1:]
    with torch.no_grad():
        policy, values = network(observations, masks)
        renamed_policy, renamed_values = network(symmetry.observation(observations), symmetry.per_action(masks))
    np.testing.assert_allclose(renamed_policy.exp(), symmetry.per_action(policy.exp().numpy()), atol=1e-4)
    np.testing.assert_allclose(renamed_values, values, atol=1e-4)


def test_the_policy_gives_what_sb3s_own_distribution_would():
    policy = MaskablePPO(MovePolicy, make_vec_env("tower-poker", 2), device="cpu").policy
    policy.network = MoveNetwork.load("tower-poker", "ppo-v1")
    observations, masks = map(torch.tensor, positions("tower-poker")[1:])
    actions, values, sampled = policy(observations, action_masks=masks)
    _, log_probabilities, entropy = policy.evaluate_actions(observations, actions, masks)
    unmasked = policy.get_distribution(observations[::20]).distribution.logits.masked_fill(masks[::20] == 0, -1e8)
    distribution = policy.get_distribution(observations, masks)
    assert masks.gather(1, actions[:, None]).all()
    for ours, theirs in [(sampled, distribution.log_prob(actions)), (entropy, distribution.entropy())]:
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
    torch.testing.assert_close((log_probabilities, values), (sampled, policy.predict_values(observations)))
    torch.testing.assert_close(unmasked.softmax(1), distribution.distribution.probs[::20], atol=1e-4, rtol=0)
    # Samples are as surprising as the entropy says.
    assert -sampled.mean().item() == pytest.approx(entropy.mean().item(), abs=0.1)


def test_the_policy_works_in_a_users_own_model(tmp_path):
    model = MaskablePPO(MovePolicy, make_vec_env("tripeaks", 4), n_steps=16, policy_kwargs={"width": 8}, seed=0)
    model.learn(64).save(tmp_path / "model")
    assert measure("tripeaks", MaskablePPO.load(tmp_path / "model"), deals=8) == measure("tripeaks", model, deals=8)
    with pytest.raises(ValueError, match="reads the plain observation"):
        MaskablePPO(MovePolicy, make_vec_env("tripeaks", 4, history=True))


def test_the_examples_advantages_change_sign_with_the_seat():
    # One seat draws and places, then the other ends the game with a reward of 1.
    rewards, carry = torch.tensor([[0.0], [0], [1]]), torch.tensor([[1.0], [-1], [0]])
    values = torch.tensor([[0.25], [0.5], [0.125]])
    advantages = selfplay_example.advantages_of(rewards, values, torch.tensor([9.0]), carry, 1)
    assert (advantages + values).flatten().tolist() == [-1, -1, 1]


@pytest.mark.manual
def test_the_example_learns_and_keeps_an_earlier_file(tmp_path):
    args = selfplay_example.Args("wild", steps=48 * 64 * 16, envs=64, batch_size=256, test_deals=100)
    args.save = str(tmp_path / "network.pt")
    assert selfplay_example.train(args).low > 0.05  # random play scores 0
    with pytest.raises(ValueError, match="already exists"):
        selfplay_example.train(args)


@pytest.mark.parametrize(("td_lambda", "expected"), [(1, [-1, -1, 1]), (0, [0.5, -0.125, 1])])
def test_the_alphazero_examples_returns_follow_the_mover_and_stop_at_the_end(td_lambda, expected):
    # Seat 0 draws and places, seat 1 wins, and then the game waits for the others to end.
    rewards = np.array([[[0, 0]], [[0, 0]], [[-1, 1]], [[0, 0]]])
    values, movers = np.array([[0.25], [0.5], [0.125], [9]]), np.array([[0], [0], [1], [0]])
    live = np.array([[True], [True], [True], [False]])
    assert alphazero_example.returns_to_come(rewards, values, movers, live, td_lambda)[live].tolist() == expected


@pytest.mark.manual
def test_the_alphazero_example_learns_and_keeps_an_earlier_folder(tmp_path):
    out = tmp_path / "run"
    args = alphazero_example.Args("tripeaks", rounds=4, games=48, deals=100, final_simulations=2, out=str(out))
    args.simulations, args.batch_size = 8, 64
    curve, searched = alphazero_example.train(args)
    assert min(curve[max(curve)].low, searched.low) > curve[0].high
    assert {file.name for file in out.iterdir()} == {"curve.json", "curve.png", "network.pt"}
    with pytest.raises(ValueError, match="already exists"):
        alphazero_example.train(args)


@pytest.mark.manual
def test_the_alphazero_example_plays_tower_poker():
    args = alphazero_example.Args("tower-poker", rounds=1, games=2, simulations=2, deals=2, final_simulations=2)
    curve, searched = alphazero_example.train(args)
    assert len(curve) == 2
    assert 0 <= searched.value <= 1


def test_altered_or_longer_observations_are_refused():
    from stable_baselines3.common.vec_env import VecNormalize

    with pytest.raises(ValueError, match="these were altered"):
        MaskablePPO(MovePolicy, VecNormalize(make_vec_env("tripeaks", 4, 0)), n_steps=16).learn(1)
    MaskablePPO(MovePolicy, VecNormalize(make_vec_env("tripeaks", 4, 0), norm_obs=False), n_steps=16).learn(1)
    for game in "tripeaks", "tower-poker":
        env = make_vec_env(game, 2, 0, history=True)
        with pytest.raises(ValueError, match="reads the plain observation"):
            MoveNetwork(game, 4)(env.reset(), env.action_masks())
