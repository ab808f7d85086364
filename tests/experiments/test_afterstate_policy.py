import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from peaktower.agents import load
from peaktower.arena import measure
from peaktower.envs import Games
from peaktower.envs.sb3 import make_vec_env
from peaktower.experiments.afterstates import AfterstateNetwork, AfterstatePolicy

pytestmark = pytest.mark.parametrize("game", ["tripeaks", "tower-poker"])


def positions(game):
    games, bot = (
        Games.deal(game, 60, seed=0, **{"mode": "random"} if game == "tower-poker" else {}),
        load(game, "greedy"),
    )
    for move in range(59):
        later = games[move < np.arange(60)]
        later.play(bot.act_batch(later.views(), None))
        games[move < np.arange(60)] = later
    return games[~games.over].views()


def test_the_bot_and_the_torch_network_agree(game):
    views = positions(game)
    log_probabilities, _ = AfterstateNetwork.load(game, "ppo")(views.observe(afterstates=True, history=True))
    expected = load(game, "ppo", temperature=1).policy(views)
    np.testing.assert_allclose(log_probabilities.exp().detach(), expected, atol=2e-4)
    with pytest.raises(ValueError, match="reads the afterstates"):
        AfterstateNetwork.load(game, "ppo-v1")


def test_a_mask_can_forbid_legal_moves(game):
    views, network = positions(game), AfterstateNetwork.load(game, "ppo")
    masks, observations = views.action_mask, views.observe(afterstates=True)
    rows = np.flatnonzero(masks.sum(axis=1) > 1)
    favourites = network(observations)[0].argmax(1).numpy()[rows]
    masks[rows, favourites] = 0
    chances = network(observations, masks)[0].exp().detach().numpy()
    assert not chances[rows, favourites].any()
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)


def test_the_policy_works_in_a_users_own_model(game, tmp_path):
    env = make_vec_env(game, 4, 0, afterstates=True)
    model = MaskablePPO(AfterstatePolicy, env, n_steps=16, policy_kwargs={"width": 7}, seed=0, device="cpu")
    model.learn(64).save(tmp_path / "model")
    assert measure(game, MaskablePPO.load(tmp_path / "model"), deals=4) == measure(game, model, deals=4)
    observations, masks = torch.tensor(env.reset()), env.action_masks()
    torch.testing.assert_close(
        model.policy.predict_values(observations), model.policy(observations, action_masks=masks)[1]
    )
    with pytest.raises(ValueError, match="afterstates=True"):
        MaskablePPO(AfterstatePolicy, make_vec_env(game, 4))
