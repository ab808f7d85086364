"""What a cached function holds is seeded, and what a dataset names is not run."""

import functools
import json

import numpy as np
import pytest

from peaktower.arena import match, read_transitions, write_dataset
from peaktower.arena.referees.contents import digest_of
from peaktower.arena.referees.entrants import Entrant


def with_a_cached_generator(maxsize):
    @functools.lru_cache(maxsize)
    def generator():
        return np.random.default_rng(0)

    def bot(view):
        return generator().choice(view.legal_actions())

    return bot, generator


@pytest.mark.parametrize("maxsize", [None, 4])
@pytest.mark.parametrize("has_factory", [False, True])
def test_a_generator_that_a_cached_function_returns_is_seeded(maxsize, has_factory):
    bot, generator = with_a_cached_generator(maxsize)

    class Made:
        def __init__(self, seed):
            pass

        def act(self, view):
            return bot(view)

    cold, warm = (
        match("tripeaks", Made if has_factory else bot, deals=8, block_size=4, workers=0).per_deal for _ in range(2)
    )
    assert generator.cache_info().currsize and np.array_equal(cold, warm)


def test_a_bot_is_the_same_whatever_its_caches_hold():
    bot, generator = with_a_cached_generator(None)
    loaded = Entrant("tripeaks", bot, 0).bot
    cold = digest_of(loaded)
    generator()
    assert digest_of(loaded) == cold


def test_reading_transitions_runs_no_entry_point(tmp_path, monkeypatch):
    pytest.importorskip("minari")
    (tmp_path / "stranger.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    file = write_dataset("tripeaks", "random", "edited-v0", games=1, workers=0).folder / "data" / "metadata.json"
    metadata = json.loads(file.read_text())
    metadata["env_spec"] = json.dumps(json.loads(metadata["env_spec"]) | {"entry_point": "stranger:make"})
    file.write_text(json.dumps(metadata))
    assert len(read_transitions("edited-v0"))
    del metadata["action_space"]
    file.write_text(json.dumps(metadata))
    with pytest.raises(ValueError, match="would run the code"):
        read_transitions("edited-v0")
    assert not (tmp_path / "ran").exists()
