"""Mistakes whose errors must name their cause."""

import json

import gymnasium
import numpy as np
import pytest

from peaktower.envs import Games, TowerPoker, TowerPokerBatch, TriPeaks, TriPeaksBatch, Views
from peaktower.envs.records import Record


def believing(belief):
    return Views.of([TowerPoker(seed=0).view()]).sample(1, belief=belief)


def record_with(**fields):
    return Record.from_json(json.dumps(json.loads(Record.of(TowerPoker(seed=0)).to_json()) | fields))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: TriPeaksBatch(4, wrap=False), "unknown tripeaks option 'wrap'; .* all_open, .* threads"),
        (lambda: TowerPokerBatch(4, all_open=True), "unknown tower-poker option 'all_open'; .* hand_size"),
        (lambda: gymnasium.make("peaktower/TriPeaks-v0", mode="wild"), "unknown tripeaks option 'mode'"),
        (lambda: gymnasium.make_vec("peaktower/TriPeaks-v0", 2, autoreset="disabled"), "takes autoreset_mode"),
        (lambda: TriPeaksBatch(4).reset(jokers=("red", "black")), "unknown reset option 'jokers'; .* deck, decks"),
        (lambda: TriPeaks(0).view().observe(recall=True), "unknown option 'recall'; .* lookahead"),
        (lambda: Games.deal("tower-poker", 2).observe(lookahead=True), "unknown option 'lookahead'; .* recall"),
        (lambda: believing(50 - np.arange(52)), "gives As the weight -1, but a weight must be finite and not negative"),
        (lambda: believing(np.full(52, np.nan)), "gives 2c the weight nan"),
        (lambda: believing({"As": 1}), "a belief is 52 weights, .* not {'As': 1}"),
        (lambda: record_with(settings={"hand_size": 5.0}), r"hand_size takes a value such as 5, not 5\.0"),
        (lambda: record_with(settings={"mode": None}), 'mode takes a value such as "classic", not None'),
        (lambda: record_with(result={"ending": "won"}), "'result.ending': .* or 'resignation'; it is 'won'"),
    ],
)
def test_the_error_names_the_cause(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
