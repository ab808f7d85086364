"""Every name that the manual of a release showed can still be imported. Add to the list, and never take from it."""

import importlib
import inspect
import pkgutil

import pytest

# From README.md and docs/ at commit 8b25e18, the release 0.1.0.
NAMES = {
    "agents": ["basic_hint", "hint", "load", "solve", "solve_endgame"],
    "agents.budget": ["Budget"],
    "agents.compiled": ["ScriptedBot"],
    "agents.review": ["review"],
    "agents.symmetries": ["Symmetry", "symmetries"],
    "agents.tower_poker.endgame": ["UNSOLVED", "exact_result", "exact_results", "is_determined", "new_workspace"],
    "agents.tower_poker.greedy": ["choose"],
    "agents.tower_poker.heuristic": ["Weights", "choose"],
    "agents.tripeaks.greedy": ["choose"],
    "agents.tripeaks.heuristic": ["TipsBot", "choose"],
    "app.widget": ["Board", "Replay"],
    "arena": ["Deals", "Estimate", "Sprt", "Workers", "match", "measure", "tournament"],
    "arena.bot_series": ["play_series"],
    "arena.clocks": ["TimeControl"],
    "arena.daily": ["DailyChallenge", "RefusalError"],
    "arena.database": ["Database"],
    "arena.history": ["ratings", "save_series"],
    "arena.series": ["Player", "Series"],
    "envs": ["Bot", "IllegalActionError", "Step", "TowerPoker", "TowerPokerBatch", "TriPeaks", "TriPeaksBatch"],
    "envs.bots": ["Views"],
    "envs.game": ["View"],
    "envs.layout": ["Block.table"],
    "envs.pictures": ["image", "text"],
    "envs.records": ["Record"],
    "envs.sb3": ["make_vec_env"],
    "envs.tower_poker.rules": ["sample"],
    "envs.tripeaks.rules": ["DRAW", "PEAK_POINTS", "playable_slots"],
    "envs.typed": ["parse_view"],
    "evaluators": ["Category", "category_odds", "evaluate", "evaluate_many", "kernel", "showdown_odds", "strength_of"],
    "evaluators.intrinsics": ["copy_record", "lowest_bit"],
    "evaluators.keys": ["fold", "seed_key"],
    "experiments.policy": ["MoveNetwork", "MovePolicy"],
}
SCRIPTS = ["calibration", "selfplay_example", "strength", "tune_heuristic"]


@pytest.mark.parametrize("module", NAMES)
def test_a_modules_documented_names_exist(module):
    for name in NAMES[module]:
        pkgutil.resolve_name(f"peaktower.{module}:{name}")


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_documented_script_can_still_be_run(script):
    assert '__name__ == "__main__"' in inspect.getsource(importlib.import_module(f"peaktower.experiments.{script}"))
