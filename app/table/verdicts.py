"""Results in words, the same at the table, in the history and in a replay. Names and points are by player."""

from collections.abc import Sequence

from peaktower.app.scenes import Json
from peaktower.arena.series import Ending, seat_in_game
from peaktower.envs.records import Record


def game_summary(record: Record, names: Sequence[str], number: int) -> str:
    """The sentence for the game of this number, with the names as they are now."""
    return record.model_copy(update={"players": names_by_seat(names, number)}).summary()


def names_by_seat(names: Sequence[str], number: int) -> tuple[str, ...]:
    return tuple(names[seat_in_game(seat, number)] for seat in (0, 1))


def game_banner(record: Record, names: Sequence[str], number: int, viewer: int | None) -> Json:
    result = record.result
    assert result.points is not None
    winner = None if result.winner is None else seat_in_game(result.winner, number)
    if result.loser is None:
        detail = f"{_halves(max(result.points))} towers to {_halves(min(result.points))}"
    else:
        how = {"forfeit": "forfeited", "time": "ran out of time", "resignation": "resigned"}[result.ending]
        detail = f"{_subject(names, seat_in_game(result.loser, number), viewer)} {how}"
    if winner is None:
        return {"headline": "A draw", "detail": detail}
    return {"headline": "You win" if winner == viewer else f"{names[winner]} wins", "detail": detail}


def series_banner(
    names: Sequence[str], winner: int | None, ending: Ending, points: Sequence[float], viewer: int | None
) -> Json:
    """A player's headline has no name in it, since a long one would crowd out the rest."""
    if winner is None:
        headline = "A drawn series"
    elif viewer is None:
        headline = f"{names[winner]} wins"
    else:
        headline = f"You {'win' if winner == viewer else 'lose'} the series"
    score = f"{score_words(points, (winner or 0) if viewer is None else viewer)} in games"
    detail = f"Scored as it stood, {score}" if ending == "lapsed" else _cause(names, winner, ending, viewer)
    return {"headline": headline, "detail": detail or score}


def score_words(points: Sequence[float], first: int) -> str:
    return f"{_halves(points[first])}–{_halves(points[1 - first])}"


def series_verdict(names: Sequence[str], winner: int | None, ending: Ending) -> str:
    outcome = "Drawn" if winner is None else f"{names[winner]} won"
    return f"{outcome}: {cause}" if (cause := _cause(names, winner, ending, None)) else outcome


def _cause(names: Sequence[str], winner: int | None, ending: Ending, viewer: int | None) -> str | None:
    loser = "" if winner is None else _subject(names, 1 - winner, viewer)
    causes = {"resigned": f"{loser} resigned", "absent": f"{loser} did not come back", "lapsed": "scored as it stood"}
    return causes.get(ending)


def _subject(names: Sequence[str], player: int, viewer: int | None) -> str:
    return "You" if player == viewer else names[player]


def _halves(points: float) -> str:
    return "½" if points == 0.5 else f"{points:g}".replace(".5", "½")
