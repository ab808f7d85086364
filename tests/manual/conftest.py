"""The manual's pages: a test that takes `page` runs once for each."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(params=[ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.stem)
def page(request):
    return request.param


@pytest.fixture(params=sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def notebook(request):
    return request.param
