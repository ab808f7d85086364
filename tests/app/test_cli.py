import subprocess
import sys

ASKING_FOR_HELP = """
import sys
from typer.testing import CliRunner
from peaktower.app.cli import COMMANDS, build_app

for words in (["--version"], ["--help"], *([name, "--help"] for name in COMMANDS)):
    assert CliRunner().invoke(build_app(), words).exit_code == 0, words
assert CliRunner().invoke(build_app(), ["mtach"]).exit_code == 2
print(*{"numpy", "peaktower.evaluators"} & set(sys.modules))
"""


def test_help_and_a_mistyped_command_wait_for_no_heavy_import():
    """If this fails, move a command's imports of the other layers into the functions that use them."""
    loaded = subprocess.run([sys.executable, "-c", ASKING_FOR_HELP], capture_output=True, text=True)
    assert (loaded.returncode, loaded.stdout.split()) == (0, []), loaded.stderr
