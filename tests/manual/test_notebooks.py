"""Every notebook runs at a small scale, and is committed with the outputs of one clean run."""

import re
import shutil

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.manual

SMALL_SCALE = "0.01"
MOST_BYTES = 600_000


def code_cells(book):
    return [cell for cell in book.cells if cell.cell_type == "code"]


def outputs(book):
    return [output for cell in code_cells(book) for output in cell.outputs]


def complaints(book):
    return [each for each in outputs(book) if each.output_type == "error" or each.get("name") == "stderr"]


def pictures(book):
    return sum("image/png" in output.get("data", {}) for output in outputs(book))


def test_a_notebook_runs(notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("PEAKTOWER_SCALE", SMALL_SCALE)
    for module in notebook.parent.glob("*.py"):
        shutil.copy(module, tmp_path)
    fresh = NotebookClient(nbformat.read(notebook, 4), timeout=900).execute(cwd=tmp_path)
    # On an empty cache the package says that it is compiling, which is no fault of the notebook's.
    assert [each for each in complaints(fresh) if not each.get("text", "").startswith("Peaktower is compiling")] == []
    assert pictures(fresh) == pictures(nbformat.read(notebook, 4)) > 0


def test_a_notebook_holds_one_clean_run(notebook):
    book = nbformat.read(notebook, 4)
    cells = code_cells(book)
    assert "PEAKTOWER_SCALE" in cells[0].source
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert complaints(book) == []
    assert not re.search(r"site-packages|/home/|/Users/|/tmp/", str(outputs(book)))
    assert notebook.stat().st_size < MOST_BYTES
