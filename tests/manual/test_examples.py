"""Every example in the manual runs. A page's blocks run in order, in one empty folder and one namespace.

- Sizes are cut: a command gets each option of `SMALL_OPTIONS` that it has, and a call that of `SMALL_CALLS`.
- A block that follows the words "Save this as `NAME`" is also written to that file.
- Only what cannot run here is left out: lines that set up or check a checkout, SLURM scripts, and
  blocks marked as needing another library or a model's server, which other tests run.
"""

import ast
import contextlib
import io
import re
import runpy
import shlex
import signal
import subprocess
import sys

import httpx
import pytest
from markdown_it import MarkdownIt

pytestmark = pytest.mark.manual

SMALL_OPTIONS = {
    "--deals": "4",
    "--test-deals": "4",
    "--tripeaks-deals": "4",
    "--poker-deals": "2",
    "--search-deals": "2",
    "--late-deals": "2",
    "--steps": "1",
    "--games": "1",
    "--count": "4",
    "--rounds": "1",
    "--set": "validation_deals=4",
}
SMALL_CALLS = {"match": "deals=4", "measure": "deals=4", "tournament": "deals=4", "learn": "total_timesteps=1"}
LEFT_OUT = re.compile(r"(git|cd|make|pip|pytest|source|python3? -m (venv|pip)) ")


def blocks(text):
    """Each fenced block's language, code and line, and the file to save it as, if any."""
    prose = ""
    for token in MarkdownIt().parse(text):
        if token.type == "inline" or token.type == "html_block":
            prose = token.content
        elif token.type == "fence" and "<!-- needs:" in prose:
            prose = ""
        elif token.type == "fence":
            saved = re.search(r"Save\s+this\s+as\s+`(.+?)`", prose)
            yield token.info, token.content, token.map[0] + 1, saved and saved[1]
            prose = ""


def commands(script):
    """Each command's words. A backslash or an open quotation joins lines."""
    pending = ""
    for line in script.replace("\\\n", "").splitlines(keepends=True):
        pending += line
        with contextlib.suppress(ValueError):
            words, pending = shlex.split(pending, comments=True), ""
            if words and not LEFT_OUT.match(" ".join(words)):
                yield words
    assert not pending, "a quotation is never closed"


def run_python(code, line, page, namespace):
    tree = ast.parse("\n" * line + code, page)
    for call in ast.walk(tree):
        name = isinstance(call, ast.Call) and getattr(call.func, "id", getattr(call.func, "attr", None))
        if name in SMALL_CALLS:
            [size] = ast.parse(f"call({SMALL_CALLS[name]})").body[0].value.keywords
            call.keywords = [*(keyword for keyword in call.keywords if keyword.arg != size.arg), size]
            if name == "learn":
                call.args = []
    exec(compile(tree, page, "exec"), namespace)


def run_module(module, arguments):
    """What `python -m` would print, without the cost of a new process."""
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as printed:
        patch.setattr(sys, "argv", [module, *arguments])
        # Otherwise runpy warns about a module that an earlier test imported.
        patch.delitem(sys.modules, module, raising=False)
        try:
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        except SystemExit as ending:
            assert not ending.code, f"{module} {shlex.join(arguments)} failed"
    return printed.getvalue()


def serve_and_stop(arguments):
    local = ["--host", "127.0.0.1", "--port", "0", "--no-browser"]
    command = [sys.executable, "-m", "peaktower.app", *arguments, *local]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())
            assert address, "the table did not start"
            assert "Peaktower" in httpx.get(address[0], timeout=60, trust_env=False).text
            server.send_signal(signal.SIGTERM)
            server.wait(60)
        finally:
            server.kill()


def run_command(words):
    match words:
        case ["peaktower", "play", *_]:
            return serve_and_stop(words[1:])
        case ["peaktower", *arguments]:
            module = "peaktower.app"
        case ["python", "-m", module, *arguments]:
            pass
        case _:
            pytest.fail(f"no rule runs or leaves out: {shlex.join(words)}")
    subcommand = [word for word in arguments[:1] if not word.startswith("--")]
    # A later option overrides an earlier one.
    options = re.findall(r"--[\w-]+", run_module(module, [*subcommand, "--help"]))
    sizes = [word for option in SMALL_OPTIONS.items() if option[0] in options for word in option]
    if subcommand == ["exploit"] and "--variant" in arguments:
        sizes = []  # an exact figure trains nothing
    assert run_module(module, [*arguments, *sizes]), f"{shlex.join(words)} printed nothing"


def run_page(page, folder):
    namespace = {"__name__": "__main__"}
    for language, code, line, file in blocks(page.read_text("utf-8")):
        if file:
            (folder / file).write_text(code, "utf-8")
        if language in ("python", "py"):
            run_python(code, line, page, namespace)
        elif language in ("sh", "bash", "shell") and "#SBATCH" not in code:
            for words in commands(code):
                run_command(words)
        else:
            assert language in ("", "text", "json", "toml", "sh"), f"no rule for a {language} block"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return tmp_path


def test_a_pages_examples_run(page, folder):
    run_page(page, folder)


@pytest.mark.parametrize(
    ("language", "code", "error"),
    [
        ("python", "print(undefined)", "undefined"),
        ("sh", "peaktower replay missing.json", "failed"),
        ("sh", "peaktower solve \\\n  --no-such-option", "failed"),
        ("sh", "peektower solve", "no rule runs"),
        ("console", "peaktower solve", "no rule for"),
    ],
)
def test_a_broken_example_fails(folder, language, code, error):
    page = folder / "page.md"
    page.write_text(f"```{language}\n{code}\n```\n")
    with pytest.raises((AssertionError, NameError, pytest.fail.Exception), match=error):
        run_page(page, folder)
