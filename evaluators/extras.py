"""How to install an optional extra. Peaktower is installed from a clone, and the name on PyPI is not ours."""

import json
from importlib.metadata import distribution
from urllib.parse import urlsplit
from urllib.request import url2pathname


def install_advice(extra: str) -> str:
    """The command that adds the extra to this installation, which stays editable if it was."""
    origin = json.loads(distribution("peaktower").read_text("direct_url.json") or "{}")
    if "dir_info" not in origin:
        return f'run pip install ".[{extra}]" in a clone of Peaktower'
    editable = "-e " if origin["dir_info"].get("editable") else ""
    return f'run pip install {editable}"{url2pathname(urlsplit(origin["url"]).path)}[{extra}]"'
