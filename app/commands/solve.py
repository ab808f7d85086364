"""`peaktower solve`: the exact best line of a TriPeaks deal."""

from typing import Annotated

import typer

from peaktower.app.commands.shared.console import JsonOption, print_json, results


def solve(
    seed: Annotated[int | None, typer.Option(help="Solve this seed's deal.")] = None,
    deck: Annotated[str | None, typer.Option(help="52 cards: the slots from the peaks down, open card, stock.")] = None,
    file: Annotated[
        typer.FileText | None, typer.Option(encoding="utf-8-sig", help="Read the deck from this file; - is the input.")
    ] = None,
    moves: Annotated[str, typer.Option(help='Play these first, as in "7h draw 2c", and solve the rest.')] = "",
    goal: Annotated[str, typer.Option(help="score: the highest score. clear: a shortest clearing line.")] = "score",
    as_json: JsonOption = False,
) -> None:
    """Solve a TriPeaks deal exactly. The solver sees the hidden cards."""
    from peaktower.agents.tripeaks import solver
    from peaktower.envs.tripeaks.game import TriPeaks
    from peaktower.evaluators.cards import MAX_TEXT_LENGTH, card_names, split_cards

    if sum(source is not None for source in (seed, deck, file)) != 1:
        raise ValueError("give one of --seed, --deck and --file")
    if file is not None:
        try:
            deck = file.read(MAX_TEXT_LENGTH + 1)
        except UnicodeDecodeError:
            raise ValueError("the file is not UTF-8 text: save it again as UTF-8") from None
        if len(deck) > MAX_TEXT_LENGTH:
            raise ValueError(f"the file is too long for a deck: it has over {MAX_TEXT_LENGTH:,} characters")
    game = TriPeaks(seed, deck=deck)
    for number, move in enumerate(split_cards(moves), 1):
        try:
            game.play(move)
        except ValueError as mistake:
            raise ValueError(f"move {number} of --moves: {mistake}") from None

    solution = solver.solve(game, goal)
    names = solution and [game.action_name(action) for action in solution.actions]
    if as_json:
        line = vars(solution) if solution else {"score": None, "actions": None, "cleared": False}
        print_json({"goal": goal, **line, "moves": names, "deck": card_names(game.deck), "sees_hidden_cards": True})
    elif solution is None:
        results.print("No line clears this board, even with all cards known.")
    else:
        headline = "Highest score" if goal == "score" else "Shortest clearing line"
        board = "clears the board" if solution.cleared else "does not clear the board"
        results.print(f"{headline}, with all cards known: {solution.score:,} points", soft_wrap=True)
        results.print(f"Moves: {len(solution.actions)}, draws included. The line {board}.", soft_wrap=True)
        results.print(" ".join(names or ()), soft_wrap=True)
