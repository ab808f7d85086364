"""Games as two pandas tables, and where in them a bot loses against the judge."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from peaktower.agents.judging.outcomes import moves_of
from peaktower.arena.frames.files import files_of, spreadsheet_text
from peaktower.arena.statistics.intervals import Ratio
from peaktower.envs.arrays import Games
from peaktower.envs.game import Game
from peaktower.envs.games import game_spec
from peaktower.evaluators.checks import known_name, whole_number
from peaktower.evaluators.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Frames:
    """Games as pandas tables. They hold every hidden card. The manual lists their columns.

    Attributes:
        game: "tripeaks" or "tower-poker".
        games: A row for each game.
        moves: A row for each move. Its column `game` is the row of `games`.
    """

    game: str
    games: pd.DataFrame
    moves: pd.DataFrame
    _played: Games

    def __repr__(self) -> str:
        return f"<frames of {self.game}: {len(self.games):,} games and {len(self.moves):,} moves>"

    def position(self, game: int, move: int) -> Game[Any]:
        """The game just before that move, to show with `view()`, to ask a `hint` on or to play on from.

        Raises:
            ValueError: There is no such game or move.
        """
        before = moves_of(self._played[[whole_number(game, 0, len(self._played) - 1, "the game")]]).before
        return before[whole_number(move, 1, len(before), "the move") - 1]

    def save(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write both tables, and return their files. Any that are there already are replaced.

        Args:
            path: A folder, for `games.parquet` and `moves.parquet`. Or a name that ends in `.parquet` or `.csv`:
                `run.csv` gives `run-games.csv` and `run-moves.csv`.
        """
        for file, table in zip(files := files_of(path), (self.games, self.moves), strict=True):
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as stream:
                if file.suffix.lower() == ".csv":
                    pyarrow.csv.write_csv(pa.Table.from_pandas(_for_spreadsheets(table), preserve_index=False), stream)
                else:
                    table.to_parquet(stream, index=False)
        return files

    def costs(self, bot: str | None = None, by: str | Sequence[str] | None = None) -> pd.DataFrame:
        """What a bot's moves cost it a game against the judge's, in points or in shares of a win.

        Args:
            bot: Its name, by default that of the first to move.
            by: The columns of `moves` to group by, by default `stage` and `kind`.

        Returns:
            A row for each group, with its `moves` a game and their `cost` a game, from `low` to `high` at 95%. The
                interval covers the deals, and not the judge's own error.

        Raises:
            ValueError: The frames were made without a judge, or have no such bot or column.
        """
        if "cost" not in self.moves:
            raise ValueError('these frames have no costs: make them with a judge, as in frames(judge="value")')
        asked = [by] if isinstance(by, str) else by or ("stage", "kind")
        columns = [known_name(name, list(self.moves.columns), "column") for name in asked]
        moves = self.moves[self.moves["bot"] == self._name(bot)]
        # Games on one deck share its luck, so they are one sample.
        decks = moves["game"].map(pd.Series(self.games["deck"].factorize()[0], self.games["game"]))
        seatings = moves[["game", "seat"]].assign(deck=decks).drop_duplicates()["deck"].value_counts()

        def figures(group: pd.DataFrame) -> "pd.Series[float]":
            totals = group.groupby("sample")["cost"].sum().reindex(seatings.index, fill_value=0)
            cost, games = Ratio().add(totals, seatings).estimate(least=-np.inf), seatings.sum()
            return pd.Series({"moves": len(group) / games, "cost": cost.value, "low": cost.low, "high": cost.high})

        groups = moves.assign(sample=decks).groupby(columns, observed=True, dropna=False)
        return pd.DataFrame(groups[["sample", "cost"]].apply(figures))

    def plot_costs(self, bot: str | None = None) -> "Figure":
        """A Matplotlib figure of the bot's `costs` by stage and kind of move, with their intervals."""
        from peaktower.arena.contests.plots import costs_plot

        costs, name, is_solitaire = self.costs(bot), self._name(bot), game_spec(self.game).seats == 1
        factor, unit = (1, "points") if is_solitaire else (100, "percentage points")
        return costs_plot(costs * factor, name, unit)

    def _name(self, bot: str | None) -> str:
        if not (names := list(self.moves["bot"].unique())):
            raise ValueError("these games have no moves")
        return names[0] if bot is None else known_name(bot, names, "bot")


def _for_spreadsheets(table: pd.DataFrame) -> pd.DataFrame:
    """Only the names of bots and of files are users' text."""
    texts = [name for name in table if str(name).startswith(("bot", "file"))]
    return table.assign(**{str(name): table[name].map(spreadsheet_text) for name in texts})
