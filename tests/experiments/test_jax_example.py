import pytest

pytestmark = pytest.mark.manual


def test_ppo_in_jax_learns_tripeaks_for_each_seed_and_enters_a_match(capsys):
    pytest.importorskip("optax"), pytest.importorskip("pgx")
    from peaktower.experiments.jax_example import Args, main

    result = main(Args(steps=300_000, test_deals=500))
    assert not result.forfeits and result.bots[0].score.low > 700  # `random` scores 232
    scores = capsys.readouterr().out.split("[")[1].split("]")[0].split()
    assert len(set(scores)) == 2 and min(map(float, scores)) > 600
