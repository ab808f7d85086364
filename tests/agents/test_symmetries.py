import numpy as np
import pytest

from peaktower.agents.symmetries import Symmetry, symmetries
from peaktower.envs import TowerPoker
from peaktower.envs.tower_poker.rules import MODES


@pytest.mark.parametrize("mode", MODES)
def test_a_renamed_game_has_the_renamed_observations_masks_and_result(mode):
    rng, group = np.random.default_rng(0), symmetries(mode)
    for seed in range(4):
        symmetry, game = group[rng.integers(len(group))], TowerPoker(mode, seed=seed)
        swapped = {"red": "black", "black": "red"} if symmetry.swaps_colours else {}
        twin = TowerPoker(mode, deck=symmetry.cards(game.deck), jokers=[swapped.get(j, j) for j in game.jokers])
        while not game.over:
            view, options = game.view(), {"history": bool(seed % 2), "cards": seed > 1}
            renamed = symmetry.observation(view.observe(**options))
            np.testing.assert_array_equal(renamed, twin.view().observe(**options))
            np.testing.assert_array_equal(symmetry.per_action(view.action_mask), twin.action_mask)
            action = rng.choice(game.legal_actions())
            game.play(action)
            twin.play(symmetry.actions(action))
        assert twin.over and twin.points == game.points


def test_the_inverse_undoes_a_batch_and_the_input_is_kept():
    symmetry = Symmetry((1, 2, 3, 0), (2, 0, 1, 4, 3))
    observations = np.array([[TowerPoker(seed=seed).view().observation for seed in range(3)]] * 2)
    renamed = symmetry.observation(observations)
    assert (renamed != observations).any()
    np.testing.assert_array_equal(symmetry.inverse.observation(renamed), observations)


def test_the_groups_have_their_sizes():
    assert [len(set(symmetries(mode))) for mode in MODES] == [2880, 2880, 960, 960]
    assert symmetries()[0] == Symmetry()
    assert symmetries(variant="tiny") == [Symmetry(), Symmetry((1, 0, 2, 3))]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Symmetry(suits=(0, 0, 1, 2)), "suits must hold each"),
        (lambda: Symmetry().actions([-1]), "from 0 to 266"),
        (lambda: Symmetry().per_action(np.zeros(29)), "267 values"),
        (lambda: Symmetry().observation(np.zeros(5)), "no tower poker observations"),
        (lambda: Symmetry((1, 0, 2, 3)).observation(TowerPoker("split").view().observation), "mix the colours"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake()
