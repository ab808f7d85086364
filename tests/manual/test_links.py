"""Every relative link, picture and anchor in the manual and the notebooks leads somewhere."""

import itertools
import re
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from markdown_it import MarkdownIt

pytestmark = pytest.mark.manual


def anchors(text):
    """The headings' anchors, as GitHub makes them."""
    tokens, found = MarkdownIt().parse(text), set()
    for opening, heading in itertools.pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(part.content for part in heading.children)
            anchor = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            found.add(next(name for n in itertools.count() if (name := f"{anchor}-{n}" if n else anchor) not in found))
    return found


def broken_links(text, path):
    parts = [part for token in MarkdownIt().parse(text) for part in token.children or ()]
    broken = []
    for link in filter(None, (part.attrs.get("href") or part.attrs.get("src") for part in parts)):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = path.parent / unquote(url.path) if url.path else path
        if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors(target.read_text("utf-8"))):
            broken.append(link)
    return broken


def test_a_pages_links_resolve(page):
    assert broken_links(page.read_text("utf-8"), page) == []


def test_a_notebooks_links_resolve(notebook):
    prose = [cell.source for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "markdown"]
    assert broken_links("\n\n".join(prose), notebook) == []


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `train` command\n## Seeds\n## Seeds\n```sh\n# comment\n```\n")
    good = "[a](#the-train-command) [b](page.md#seeds-1) [c](https://example.org/x) `[d](code.md)`"
    bad = "[e](#comment) [f](gone.md#seeds) ![g](gone.png)"
    assert broken_links(f"{good} {bad}", page) == ["#comment", "gone.md#seeds", "gone.png"]


def test_no_command_relies_on_single_quotes_which_windows_keeps(page):
    fences = [token for token in MarkdownIt().parse(page.read_text("utf-8")) if token.info == "sh"]
    assert [fence.content for fence in fences if "'" in re.sub(r'"[^"]*"|#.*', "", fence.content)] == []
