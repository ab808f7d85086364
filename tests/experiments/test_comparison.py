import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from peaktower.agents.networks.weights import write_arrays
from peaktower.arena.contests.measuring import mean_score
from peaktower.experiments import plot_curves

RELEASED = Path(__file__).parents[1] / "released" / "v1"


@pytest.fixture
def seeds(tmp_path):
    return Path(shutil.copytree(RELEASED / "seeds-run", tmp_path / "seeds"))


def edit(folder, change):
    record = json.loads((folder / "run.json").read_text())
    change(record)
    (folder / "run.json").write_text(json.dumps(record))


def test_released_folders_are_drawn_without_torch_as_a_pdf_with_truetype_fonts(tmp_path):
    script = (
        "import sys; from peaktower.experiments import plot_curves;"
        "plot_curves(sys.argv[1]).savefig(sys.argv[2]); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, RELEASED / "seeds-run", tmp_path / "curves.pdf"], check=True)
    pdf = (tmp_path / "curves.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_a_method_is_the_mean_of_its_runs_and_its_name_stays_text(seeds):
    figure = plot_curves({r"_$\frac{$": seeds, "a": seeds / "seed-0", "b": [seeds / "seed-1"]})
    [axes] = figure.axes
    mean, *singles = (line.get_xydata() for line in axes.lines)
    assert mean == pytest.approx(np.mean(singles, axis=0))
    assert [text.get_text() for text in axes.get_legend().get_texts()] == [
        r"_$\frac{$ (2 runs)",
        "a (1 run)",
        "b (1 run)",
    ]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_band_comes_from_the_scores_on_each_deal(seeds):
    scores = np.random.default_rng(0).integers(500, 900, (2, 8))
    for seed, row in enumerate(scores):
        write_arrays(seeds / f"seed-{seed}" / "validation.npz", {"64": row, "128": row})
    heights = plot_curves(seeds).axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx(mean_score("tripeaks", 2, [scores]).interval)


def test_a_curve_ends_with_its_shortest_run(seeds):
    edit(seeds / "seed-1", lambda record: record["curve"].pop())
    with pytest.warns(UserWarning, match="ends at 64 steps"):
        assert list(plot_curves(seeds).axes[0].lines[0].get_xdata()) == [64]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record["settings"].update(game="tower-poker"), "game is tripeaks in"),
        (lambda record: record["settings"].update(validation_deals=9), "validation_deals is 8 in"),
        (lambda record: record["curve"].clear(), "no checkpoint yet"),
        (lambda record: [point.update(steps=999) for point in record["curve"]], "no checkpoint at the same steps"),
    ],
)
def test_runs_that_cannot_be_averaged_are_refused(seeds, change, message):
    edit(seeds / "seed-1", change)
    with pytest.raises(ValueError, match=message):
        plot_curves(seeds)


def test_mistakes_are_named(seeds):
    mistakes = {
        "no curve": [],
        "no runs": {"a": []},
        "no run folder": seeds.parent,
        "twice": [[seeds, seeds / "seed-0"]],
    }
    for message, methods in mistakes.items():
        with pytest.raises(ValueError, match=message):
            plot_curves(methods)
