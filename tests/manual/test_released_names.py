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
# What the same pages and docs/api/ added at commit 1d90321, the release 0.2.0.
ADDED = {
    "agents": """
        Advice PlayoutEvaluator SearchResult TreeSearchBot ValueEvaluator best_response read_afterstates
        solve_equilibrium tree_search
    """,
    "agents.advice": "Fact",
    "agents.exact.equilibrium": "Equilibrium",
    "agents.exact.responses": "BestResponse",
    "agents.exact.table": "TableBot",
    "agents.openspiel": "SpielBot",
    "agents.review": "Assessment Mistake assess",
    "agents.tower_poker.heuristic": "V1_WEIGHTS WEIGHTS",
    "agents.tower_poker.response": "ResponseSearch",
    "agents.tripeaks.heuristic": "TIPS",
    "agents.tripeaks.solver": "Solution",
    "arena": """
        Clock Database DatasetSummary ForfeitWarning LeftOutWarning Player Rating Series TimeControl Tournament
        TowerPokerMatch TriPeaksMatch exploitability play_series write_dataset
    """,
    "arena.contests.contest": "Options",
    "arena.contests.tripeaks_figures": "TriPeaksFigures",
    "arena.daily": "Attempt Entry",
    "envs": "Game Games IllegalActionWarning PolicyBot TowerPokerView TriPeaksView View Views",
    "envs.batches.batch": "Batch",
    "envs.batches.steps": "Snapshot",
    "envs.game": "Position",
    "envs.layout": "Block Field Layout",
    "envs.openspiel": "BotPolicy sampled_state",
    "envs.records": "RecordError Result",
    "envs.tower_poker.position": "TowerPokerPosition",
    "envs.tower_poker.rules": "DRAW JOKER MODES TAKE",
    "envs.tower_poker.variants": "VariantOptions",
    "envs.tripeaks.position": "TriPeaksPosition",
    "evaluators": "CARD_NAMES Hand Showdown card_names parse_card parse_cards parse_deck",
    "evaluators.keys": "fold_many",
    "experiments": "Between plot_curves sweep",
    "experiments.afterstates": "AfterstateNetwork AfterstatePolicy",
    "experiments.ppo.settings": "Settings",
    "experiments.runs.settings": "RunSettings",
    "experiments.runs.sweeps": "Trial",
    "experiments.runs.training": "Training",
    "experiments.value.settings": "Settings",
}
RELEASED = {module: NAMES.get(module, []) + ADDED.get(module, "").split() for module in NAMES | ADDED}
# Named as the homes of the facts of hints.
RELEASED |= {"agents.tower_poker.facts": [], "agents.tripeaks.facts": []}
SCRIPTS = [
    *(f"experiments.{name}" for name in ("calibration", "selfplay_example", "strength", "tune_heuristic")),
    *("experiments.alphazero_example", "experiments.exact_costs", "app.table.load"),
]


@pytest.mark.parametrize("module", RELEASED)
def test_a_modules_documented_names_exist(module):
    importlib.import_module(f"peaktower.{module}")
    for name in RELEASED[module]:
        pkgutil.resolve_name(f"peaktower.{module}:{name}")


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_documented_script_can_still_be_run(script):
    assert '__name__ == "__main__"' in inspect.getsource(importlib.import_module(f"peaktower.{script}"))
