"""`peaktower replay`: verify a game record, step through it, animate it, review it or tabulate it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from peaktower.app.commands.shared.console import (
    FRAMES_HELP,
    JUDGE_HELP,
    JsonOption,
    errors,
    print_json,
    printable,
    results,
)

if TYPE_CHECKING:
    from peaktower.agents.review import Assessment
    from peaktower.envs.game import Position
    from peaktower.envs.records import Record

#: A position and its caption.
Slide = tuple["Position", str]

MAX_GIF_MOVES = 500


def replay(
    file: Annotated[Path, typer.Argument(help="A game record (JSON), or with --frames a folder of them.")],
    seat: Annotated[str, typer.Option(help="Whose view to show and whose moves to review: 0 or 1.")] = "spectator",
    reveal: Annotated[bool, typer.Option("--reveal", help="Show the hidden cards too.")] = False,
    move: Annotated[int | None, typer.Option(help="Show the position after this move; 0 is the deal.")] = None,
    step: Annotated[bool, typer.Option("--step", help="Step through the game in the terminal.")] = False,
    gif: Annotated[Path | None, typer.Option(help=f"Animate up to {MAX_GIF_MOVES} moves in this new file.")] = None,
    seconds: Annotated[float, typer.Option(min=0.02, max=60, help="Seconds a move in the animation.")] = 0.6,
    review: Annotated[bool, typer.Option("--review", help="List the costliest moves.")] = False,
    adviser: Annotated[str, typer.Option(help="The bot that judges the moves in a review.")] = "best",
    frames: Annotated[Path | None, typer.Option(help=FRAMES_HELP)] = None,
    judge: Annotated[str | None, typer.Option(help=JUDGE_HELP, metavar="BOT")] = None,
    as_json: JsonOption = False,
) -> None:
    """Verify a game record by playing it again; step through it, animate it or review it."""
    from peaktower.agents.review import assess
    from peaktower.envs.records import Record
    from peaktower.evaluators.checks import known_name, whole_number

    if step and as_json:
        raise ValueError("--step is for the terminal, so it does not go with --json")
    if frames or judge:
        if step or gif or review or move is not None:
            raise ValueError("--frames and --judge do not go with --move, --step, --gif or --review")
        _write_frames(file, frames, judge, as_json)
        return
    record = Record.load(file)
    viewers = [*map(str, range(len(record.players))), "spectator"]
    viewer = None if known_name(seat, viewers, "seat") == "spectator" else int(seat)
    slides = _slides(record, viewer, reveal)
    last = len(record.moves)
    shown = (0 if step else last) if move is None else whole_number(move, 0, last, "--move")
    if gif:
        _write_gif(gif, slides, record, seconds)
    assessment = None
    if review:
        with errors.status("Reviewing"):
            assessment = assess(record, seat=viewer, adviser=adviser)
    if as_json:
        print_json(_report(record, assessment))
        return
    if step:
        _step_through(slides, record, shown)
    else:
        _show(slides[shown], record)
    _print(f"Verified: {record.game}, moves {last - record.undos}, undos {record.undos}. {record.summary()}.")
    if record.result.reason:
        _print(record.result.reason)
    if assessment:
        _print(assessment.summary())
        for each, account in assessment.accounts.items():
            _print(f"{record.players[each]}: {account.summary()}")
        if assessment.mistakes:
            results.print(_review_table(record, assessment))


def _write_frames(records: Path, path: Path | None, judge: str | None, as_json: bool) -> None:
    from peaktower.arena import read_frames
    from peaktower.arena.frames.files import refuse_overwriting

    if not path:
        raise ValueError("--judge adds its figures to --frames. The judge of a review is --adviser")
    refuse_overwriting(path)
    found = read_frames(records, judge=judge)
    games, moves = found.save(path)
    if as_json:
        print_json({"games": len(found.games), "moves": len(found.moves), "files": [str(games), str(moves)]})
    else:
        _print(f"Wrote {len(found.games):,} games to {games}, and {len(found.moves):,} moves to {moves}")


def _slides(record: "Record", viewer: int | None, reveal: bool) -> list[Slide]:
    games, captions = record.positions(), ["The deal"]
    for index, name in enumerate(record.moves):
        timing = f" at {record.times[index]:.1f} s" if record.times else ""
        mover = "" if name == "undo" else f"{record.players[games[index].to_move]}, "
        captions.append(f"Move {index + 1} of {len(record.moves)}{timing}: {mover}{name}")
    positions = games if reveal else [game.view("spectator" if viewer is None else viewer) for game in games]
    return list(zip(positions, captions, strict=True))


def _print(text: str) -> None:
    """A record may come from anyone."""
    results.print(printable(text), soft_wrap=True)


def _show(slide: Slide, record: "Record") -> None:
    # A slide holds a whole game only when the hidden cards were asked for.
    _print(f"{slide[1]}\n\n{slide[0].text(reveal=True, players=record.players)}\n")


def _step_through(slides: list[Slide], record: "Record", shown: int) -> None:
    while shown < len(slides):
        results.clear()
        _show(slides[shown], record)
        try:
            answer = errors.input("Enter: next   b: back   a number: that move   q: quit > ").strip().lower()
        except EOFError:
            answer = ""  # with no keyboard, print the rest
        if answer == "q":
            return
        if answer.isdecimal():
            shown = min(int(answer), len(slides) - 1)
        else:
            shown = max(shown + {"": 1, "b": -1}.get(answer, 0), 0)


def _write_gif(path: Path, slides: list[Slide], record: "Record", seconds: float) -> None:
    from peaktower.envs.pictures import save_gif

    if path.exists():
        raise ValueError(f"{path} exists already; choose another name or delete it")
    if len(record.moves) > MAX_GIF_MOVES:
        raise ValueError(f"an animation has at most {MAX_GIF_MOVES} moves, not {len(record.moves):,}")
    path.parent.mkdir(parents=True, exist_ok=True)
    save_gif(path, [*slides, (slides[-1][0], record.summary())], seconds=seconds, reveal=True, players=record.players)
    errors.print(f"Wrote {path}")


def _review_table(record: "Record", assessment: "Assessment") -> Table:
    from peaktower.agents.review import LISTED

    unit, style = ("points", "{:.0f}") if record.result.points is None else ("expected result", "{:.1%}")
    table = Table("move", "seat", "played", "better", f"cost in {unit}", "why", title="The costliest moves")
    table.caption = f"The values are those of {assessment.mistakes[0].best.valued_by}."
    for each in assessment.mistakes[:LISTED]:
        # `--move` steps through the whole record, undos included.
        number = each.number if each.number == each.move else f"{each.number}\n(--move {each.move})"
        cells = number, each.seat, each.played.name, each.best.name, style.format(each.cost), each.best.reason
        table.add_row(*map(str, cells))
    return table


def _report(record: "Record", assessment: "Assessment | None") -> dict[str, Any]:
    from peaktower.agents.review import LISTED

    report = record.model_dump(mode="json", include={"game", "settings", "players", "result"})
    report |= {"verified": True, "moves": len(record.moves) - record.undos, "undos": record.undos}
    if assessment:
        report["review"] = [
            {"move": each.move, "number": each.number, "seat": each.seat, "played": each.played.name}
            | {"best": each.best.name, "cost": each.cost, "reason": each.best.reason, "valued_by": each.best.valued_by}
            for each in assessment.mistakes[:LISTED]
        ]
        report["review_summary"] = assessment.summary()
        report["accounts"] = [
            {"seat": seat, "luck": account.luck, "cost": account.cost, "values": account.values}
            for seat, account in assessment.accounts.items()
        ]
    return report
