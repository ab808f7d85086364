"""Results as tables for a terminal, a notebook, Markdown and LaTeX. A bot's name is plain text in all of them."""

import html
import io
import json
import re
import textwrap
import unicodedata
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from peaktower.agents.loading import is_name, label, pinned
from peaktower.arena.contests.blocks import Forfeit
from peaktower.arena.contests.contest import Contest, Folder
from peaktower.arena.frames.sources import from_contest, refuse_long_contest
from peaktower.arena.referees.referee import ForfeitWarning
from peaktower.arena.statistics.intervals import Estimate, with_runs
from peaktower.envs.games import game_spec
from peaktower.envs.tower_poker.variants import Variant
from peaktower.evaluators.checks import flag, user_path
from peaktower.evaluators.files import write_whole

if TYPE_CHECKING:
    from peaktower.arena.frames.frames import Frames

VERSION = 1
ADJUSTED_NOTE = "Adjusted figures have the luck of the cards taken out, and estimate the same as the raw ones."
_NAMED_FORFEITS = 5
_GAP, _LEAST_NAME_WIDTH = 2, 9
# pdfLaTeX stops at a Greek letter in text, and methods are often named with one.
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {
        "<": r"\textless{}",
        ">": r"\textgreater{}",
    }
    | {letter: f"$\\{name.title() if letter.isupper() else name.lower()}$" for letter, name in _GREEK.items()}
)
_LATEX_FIGURES = {"-": "$-$", "inf": r"$\infty$", " us": r" $\mu$s"}


class Sheet(NamedTuple):
    """A table of text, whose first column names the rows."""

    header: list[str]
    rows: list[list[str]]

    def trimmed(self) -> "Sheet":
        """Without the columns that are blank in every row."""
        used = [column for column in range(len(self.header)) if any(row[column] for row in self.rows)]
        header, *rows = ([row[column] for column in used] for row in (self.header, *self.rows))
        return Sheet(header, rows)


class Tables(ABC):
    """Printing it gives its tables, and so does a notebook."""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def footnotes(self) -> list[str]: ...

    @abstractmethod
    def sheets(self, *, timings: bool = True, runs: bool = True) -> list[Sheet]:
        """The tables, with or without the times per move and the rows of groups' single runs."""

    @property
    def forfeit_notice(self) -> str:
        return ""

    @property
    def caveat(self) -> str:
        """What a table or a figure must say even where it stands alone."""
        return self.forfeit_notice

    def warning(self) -> str:
        return ""

    def markdown(self) -> str:
        def line(cells: list[str]) -> str:
            return f"| {' | '.join(map(_markdown_text, cells))} |"

        parts = [self.title]
        parts += ["\n".join(f"    {line}" for line in self.warning().splitlines())] if self.warning() else []
        for header, rows in self.sheets():
            parts.append("\n".join([line(header), "| --- |" + " ---: |" * (len(header) - 1), *map(line, rows)]))
        return "\n\n".join([*parts, *map(_markdown_text, self.footnotes)]) + "\n"

    def latex(self, *, timings: bool = False, runs: bool = False) -> str:
        """Tables for the `booktabs` package. Any forfeits and a model's random moves are typeset under each.

        Args:
            timings: Add the time per move, which depends on the machine.
            runs: Add a row for each single run of a group.
        """

        def line(cells: list[str]) -> str:
            # After a line break, LaTeX would take a bracket or a star for an argument.
            return "{}" * cells[0].startswith(("[", "*")) + " & ".join(cells) + r" \\"

        lines = [f"% {text}" for text in (self.title, *self.footnotes, *self.warning().splitlines())]
        for header, rows in self.sheets(timings=flag(timings, "timings"), runs=flag(runs, "runs")):
            lines += [
                "",
                rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
                r"\toprule",
                line(list(map(_latex_text, header))),
                r"\midrule",
            ]
            lines += [line([_latex_text(name), *map(_latex_figure, cells)]) for name, *cells in rows]
            notice = [
                rf"\multicolumn{{{len(header)}}}{{l}}{{{_latex_text(part)}}} \\"
                for part in textwrap.wrap(self.caveat, 60)
            ]
            lines += [r"\bottomrule", *notice, r"\end{tabular}"]
        return "\n".join(lines) + "\n"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(self.title, "bold")
        for header, rows in self.sheets():
            yield from (Text(), _terminal_table(header, rows, options.max_width))
        yield Text()
        yield from map(Text, self.footnotes)
        if self.warning():  # last, where the eye lands in a terminal
            yield Text(f"\n{self.warning()}", "bold red")

    def __repr__(self) -> str:
        """In ASCII, names apart, so that it prints in any encoding."""
        text = io.StringIO()
        Console(file=text, width=200, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in text.getvalue().replace("─", "-").splitlines())

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        parts = [f"<p><b>{html.escape(self.title)}</b></p>"]
        parts += [f'<pre style="color: #c62828">{html.escape(self.warning())}</pre>'] if self.warning() else []
        for header, rows in self.sheets():
            parts += [f"<table><thead>{line('th', header)}</thead>", *(line("td", row) for row in rows), "</table>"]
        parts += [f"<p>{html.escape(note)}</p>" for note in self.footnotes]
        # The classes keep a notebook from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Report(Tables):
    """What every finished contest tells. Each figure's interval is a 95% one.

    Printing it gives its tables, and so does a notebook.

    Attributes:
        game, settings, deal_set, seed, clock: What was played.
        deals: The number of deals played.
        names: The name of every bot that played, with each run of a group on its own.
        sources: By bot, what it was loaded from, with the version of any built-in bot; `None` for an object.
        seconds_per_move: By bot, as in `names`, the wall-clock time of a move that is made in a batch.
        usage: By bot, the `Usage` of a language model: its calls, tokens, bad replies and moves played at random.
        forfeits: The first 1,000 games that a bot lost without finishing them.
    """

    def __init__(self, contest: Contest, deals: int) -> None:
        self.game, self.settings = contest.deals.game, contest.deals.settings
        self.deal_set, self.seed, self.deals = contest.deals.deal_set, contest.deals.seed, deals
        self.clock = str(contest.control) if contest.control else None
        self.names, self.incidents = contest.names, contest.incidents
        self.sources = [pinned(label(bot), contest.versions) if is_name(bot) else None for bot in contest.bots]
        self.seconds_per_move = [ratio.estimate() for ratio in contest.thinking]
        self.usage = contest.usage
        self._kept = contest.deals, contest.names, contest.kept
        self._games_a_deal = contest.games_a_deal

    def frames(self, judge: Any = None, *, luck: bool = True) -> "Frames":
        """The games as two pandas tables, with a row for each game and a row for each move.

        Args:
            judge: A bot such as "value", or a `Judge`, that adds each move's value, cost and luck.
            luck: `False` leaves out the luck, which takes most of a judge's time.

        Raises:
            ValueError: There are more than 200,000 games, or the judge cannot be loaded or cannot play this variant.
        """
        refuse_long_contest(self.deals, self._games_a_deal)
        return from_contest(*self._kept).frames(judge, luck)

    @property
    def forfeits(self) -> list[Forfeit]:
        return self.incidents.forfeits

    @property
    def title(self) -> str:
        facts = [f"{self.deals:,} {self.deal_set} deal{'s' * (self.deals > 1)}", f"seed {self.seed}"]
        if "mode" in self.settings:
            facts += [f"{self.settings['mode']} mode", *Variant.among(self.settings).differences]
        facts += [name.replace("_", " ") for name, value in self.settings.items() if value is True]
        facts += [f"clock {self.clock}"] if self.clock else []
        return f"{game_spec(self.game).title}: {', '.join(facts)}"

    @property
    def footnotes(self) -> list[str]:
        """The `notes`, the version of each bot whose name means the newest, and any calls to a server."""
        pairs = zip(self.names, self.sources, strict=True)
        versions = [f"{name} is {source}" for name, source in pairs if source and pinned(name) != name]
        calls = [f"{name}: {usage}" for name, usage in zip(self.names, self.usage, strict=True) if usage]
        return [*self.notes(), *([f"Here {', '.join(versions)}."] if versions else []), *calls]

    def _seconds_of(self, group: Sequence[int]) -> Estimate:
        """The mean time per move of these bots."""
        times = [self.seconds_per_move[bot] for bot in group]
        if len(times) == 1:
            return times[0]
        mean = Estimate(*np.mean([(time.value, *time.interval) for time in times], axis=0).tolist())
        return with_runs(mean, [[time.value for time in times]], least=0)

    def notes(self) -> list[str]:
        return ["In brackets: 95% intervals."]

    @staticmethod
    def _worth_note(worth: float, games: int) -> str:
        return f"{ADJUSTED_NOTE} These {games:,} games are worth {worth * games:,.0f} raw ones."

    @staticmethod
    def _range_note(adjusted: Iterable[Estimate]) -> list[str]:
        is_outside = any(not 0 <= score.value <= 1 for score in adjusted)
        return ["On few deals an adjusted score can lie outside 0% to 100%, as it does here."] * is_outside

    @property
    def forfeit_notice(self) -> str:
        """One line on who forfeited how many games, or nothing."""
        guilty = ", ".join(f"{count:,} by {name}" for name, count in self.incidents.counts.items())
        return guilty and f"FORFEITED GAMES: {guilty}. They count as lost in every figure."

    @property
    def caveat(self) -> str:
        pairs = zip(self.names, self.usage, strict=True)
        shares = ", ".join(f"{own.random_moves / own.moves:.1%} by {name}" for name, own in pairs if own.random_moves)
        return f"{self.forfeit_notice} {shares and f'Moves played at random: {shares}.'}".strip()

    def conclude(self, contest: Contest) -> Self:
        """Save the finished report and its frames where that was asked for, and warn of any forfeits."""
        if contest.out:
            self.save(contest.out)
        if contest.frames:
            self.frames(contest.judge).save(contest.frames)
        if self.forfeit_notice:
            warnings.warn(f"{self.forfeit_notice} The first: {self.forfeits[0]}", ForfeitWarning, stacklevel=3)
        return self

    def warning(self) -> str:
        """The forfeits and other mishaps, or nothing."""
        incidents, lines = self.incidents, []
        if lost := incidents.counts.total():
            lines += [self.forfeit_notice]
            lines += [f"  {forfeit}" for forfeit in incidents.forfeits[:_NAMED_FORFEITS]]
            lines += [f"  and {lost - _NAMED_FORFEITS:,} more"] if lost > _NAMED_FORFEITS else []
            lines += [incidents.first_traceback.rstrip()] if incidents.first_traceback else []
        if incidents.replays:
            lines += [f"Blocks that failed, and were played again with no game lost: {incidents.replays:,}. The first:"]
            lines += [incidents.first_mishap.rstrip()]
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "game": self.game,
            "settings": self.settings,
            "deals": self.deals,
            "deal_set": self.deal_set,
            "seed": self.seed,
            "clock": self.clock,
            "names": self.names,
            "sources": self.sources,
            **self._figures(),
            "seconds_per_move": [seconds.as_json() for seconds in self.seconds_per_move],
            "usage": [asdict(usage) if usage else None for usage in self.usage],
            "forfeit_counts": dict(self.incidents.counts),
            "forfeits": [asdict(forfeit) for forfeit in self.forfeits],
            "blocks_played_again": self.incidents.replays,
        }

    @abstractmethod
    def _figures(self) -> dict[str, Any]: ...

    def save(self, folder: Folder) -> None:
        """Write results.json, results.md and results.tex."""
        user_path(folder).mkdir(parents=True, exist_ok=True)
        texts = {"json": json.dumps(self.as_json(), indent=2) + "\n", "md": self.markdown(), "tex": self.latex()}
        for suffix, text in texts.items():
            write_whole(user_path(folder) / f"results.{suffix}", text)


def _terminal_table(header: list[str], rows: list[list[str]], room: int) -> Table:
    """Where room is short, intervals go under their figures and then names fold. No digit is ever cut off."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    names, *columns = zip(*rows, strict=True)
    widths: list[int | None] = [None] * len(columns)
    if sum(max(map(len, column)) + _GAP for column in zip(header, *rows, strict=True)) > room:
        columns = [tuple(cell.replace(" [", "\n[") for cell in column) for column in columns]
        needed = [max(map(len, "\n".join(column).splitlines())) for column in columns]
        if sum(needed) + _GAP * len(needed) + _LEAST_NAME_WIDTH <= room:
            widths = list(needed)
    table.add_column(header[0], overflow="fold")
    for name, width in zip(header[1:], widths, strict=True):
        table.add_column(Text(name), justify="right", overflow="fold", width=width)
    for cells in zip(names, *columns, strict=True):
        table.add_row(*map(Text, cells))
    return table


def duration(seconds: Estimate) -> str:
    """In the unit that suits it."""
    units = (("s", 1), ("ms", 1e3), ("us", 1e6))
    unit, factor = next((pair for pair in units if seconds.value * pair[1] >= 1), ("ns", 1e9))
    scaled = seconds.scaled(factor)
    spec = f".{1 if scaled.value < 100 else 0}f"
    # One block is one sample, which gives no interval.
    return f"{scaled:{spec}}".replace(" [", f" {unit} [") if scaled.high < np.inf else f"{scaled.value:{spec}} {unit}"


def _latex_text(text: str) -> str:
    # TeX would join "--" into a dash, and "!`" into an inverted mark.
    return re.sub(r"-(?=-)|[!?](?=`)", r"\g<0>{}", text.translate(_LATEX))


def _latex_figure(cell: str) -> str:
    return re.sub("|".join(_LATEX_FIGURES), lambda sign: _LATEX_FIGURES[sign[0]], cell.translate(_LATEX))


def _markdown_text(text: str) -> str:
    # A bracket is a link only before another bracket or a parenthesis, so intervals stay readable.
    return re.sub(r"[\\`*_<>|&$~]|\](?=[(\[])", r"\\\g<0>", text)
