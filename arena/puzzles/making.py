"""Finding puzzles in played games. This and `kinds` fix the test and validation puzzles, which must never change."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count as numbers_from
from itertools import islice
from typing import Any

import numpy as np

from peaktower.agents.calls import digest
from peaktower.agents.loading import load
from peaktower.arena.contests.deals import DEAL_SETS, Deals
from peaktower.arena.puzzles.files import MAX_PUZZLES
from peaktower.arena.puzzles.kinds import KINDS, Values
from peaktower.arena.puzzles.puzzle import DIFFICULTIES, Puzzle
from peaktower.envs.arrays import Games, Views
from peaktower.envs.bots import Bot
from peaktower.envs.game import Game, View
from peaktower.envs.games import game_spec
from peaktower.envs.text import position_text, prompt
from peaktower.evaluators.cards import card_names
from peaktower.evaluators.checks import known_name, whole_number
from peaktower.evaluators.keys import fold_many, seed_key

# The search ends once so many games in a row have had nothing new.
_FRUITLESS_GAMES, _GAMES_AT_A_TIME = 2000, 128
_PLAYOUTS, _SPARE_PUZZLES = 32, 10_000
# A position belongs to one of these, by its outline. So no set has another's, even in a variant with few positions.
_SHARES = ("test", "validation", "seeded", "seeded", "seeded")


def make_puzzles(
    game: str,
    count: int,
    *,
    deal_set: str = "seeded",
    seed: int = 0,
    difficulty: str | None = None,
    **settings: Any,
) -> Iterator[Puzzle]:
    """Puzzles from games that `greedy` plays, at most one from each. A larger count gives the same ones first.

    Args:
        game: "tripeaks" or "tower-poker".
        count: How many, up to 100,000. A small variant may have fewer.
        deal_set: "seeded" for training, or the fixed "validation" or "test". No position is in two sets, even with
            other suits or with its towers in another order, and a fixed set has each only once.
        seed: Chooses the "seeded" puzzles.
        difficulty: Keep only the "easy", "medium" or "hard" ones. Otherwise half are easy.
        **settings: The game's keywords, such as `all_open`, `mode` or `variant`.

    Raises:
        ValueError: An argument is unknown or out of range, or the settings have no such puzzle at all.
    """
    count = whole_number(count, 1, MAX_PUZZLES, "the number of puzzles")
    wanted = None if difficulty is None else known_name(difficulty, DIFFICULTIES, "difficulty")
    # A stream of its own, so that no match is played on these deals.
    key = seed_key(seed if known_name(deal_set, DEAL_SETS, "set of deals") == "seeded" else 0, f"{deal_set} puzzles")
    return islice(_puzzles(Deals(game, 1, seed=key % (1 << 64), settings=settings), deal_set, wanted), count)


def _puzzles(deals: Deals, deal_set: str, difficulty: str | None) -> Iterator[Puzzle]:
    """Most positions are easy. Unless the others run out, they make up only half, or playing greedily would pass."""
    kind, greedy, seen = KINDS[deals.game], load(deals.game, "greedy"), set[object]()
    fruitless, counts, spare = 0, Counter[str](), list[Callable[[], Puzzle]]()
    for played, choices in _played_games(deals, deal_set, greedy):
        if (fruitless := fruitless + 1) > _FRUITLESS_GAMES:
            break
        passed_over = []
        for view in choices:
            # Other suits are worth training on, but a quiz would count one puzzle as several.
            mark = digest(position_text(view)) if deal_set == "seeded" else int(kind.outlines(view.states)[0])
            if mark in seen:
                continue
            seen.add(mark)
            if not (values := kind.values(view)) or not _is_telling(values, kind.least_gap):
                continue
            grade = _difficulty(view, values, greedy)
            make = partial(_puzzle, played, view, values, deal_set=deal_set, difficulty=grade, hidden=kind.hidden(view))
            if difficulty is None and grade == "easy" and 2 * counts[grade] > counts.total():
                passed_over.append(make)
            elif difficulty in (None, grade):
                yield make()
                fruitless, counts[grade] = 0, counts[grade] + 1
                break
        else:
            spare += passed_over[: len(spare) < _SPARE_PUZZLES]
    if not counts:
        raise ValueError(f"{_FRUITLESS_GAMES:,} games with these settings had no such puzzle")
    yield from (make() for make in spare)


def _played_games(deals: Deals, deal_set: str, bot: Bot) -> Iterator[tuple[Game[Any], Views]]:
    """Each game, with those of its choices that belong to the set and may have exact values, in a random order."""
    kind, game_type = KINDS[deals.game], game_spec(deals.game).game
    for start in numbers_from(0, _GAMES_AT_A_TIME):
        numbers = range(start, start + _GAMES_AT_A_TIME)
        games, keys, steps = Games(game_type, deals.states(numbers)), deals.bot_keys(numbers), list[Views]()
        while not games.over.all():
            views = games.views()
            steps.append(views[kind.may_be_exact(views.states) & (views.action_mask.sum(axis=1) > 1)])
            games.play(bot.act_batch(views, fold_many(keys, len(steps))))
        choices = [(step, np.array(_SHARES)[kind.outlines(step.states) % len(_SHARES)] == deal_set) for step in steps]
        states = np.concatenate([step.states[kept] for step, kept in choices], dtype=games.states.dtype)
        views = Views(game_type.view_type, states, np.concatenate([step.game_ids[kept] for step, kept in choices]))
        views = views[fold_many(~keys[views.game_ids], states["moves"]).argsort()]
        yield from ((game, views[views.game_ids == row]) for row, game in enumerate(games))


def _is_telling(values: Values, least_gap: float) -> bool:
    """Whether the best moves are at most half of all, and clearly better than the rest."""
    best = max(values.values())
    others = [value for value in values.values() if value < best]
    return 2 * len(others) >= len(values) and best - max(others) >= least_gap


def _difficulty(view: View[Any], values: Values, greedy: Bot) -> str:
    """By how much search it takes. `greedy` never changes and counts in whole numbers, so nor does the grade."""
    actions, keys = np.array([*values]), fold_many(0, np.arange(_PLAYOUTS))
    best = actions[np.array([*values.values()]) == max(values.values())]
    views = Views.of([view])
    if np.isin(greedy.act_batch(views[[0] * _PLAYOUTS], keys), best).all():
        return "easy"
    games = views.sample(_PLAYOUTS, seed=0)[np.tile(np.arange(_PLAYOUTS), len(actions))]
    games.play(actions.repeat(_PLAYOUTS))
    returns = games.play_out(greedy, keys=np.tile(keys, len(actions)))[:, view.to_move]
    totals = returns.reshape(len(actions), _PLAYOUTS).sum(axis=1)
    return "medium" if np.isin(actions[totals == totals.max()], best).all() else "hard"


def _puzzle(played: Game[Any], view: View[Any], values: Values, **facts: Any) -> Puzzle:
    return Puzzle(
        game=view.name,
        prompt=prompt(view),
        position=position_text(view),
        values={view.action_name(action): value for action, value in values.items()},
        settings=played.settings,
        deck=card_names(played.deck),
        jokers=played.deal.get("jokers"),
        history=" ".join(map(view.action_name, view.history)),
        **facts,
    )
