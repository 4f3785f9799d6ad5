"""Commands that make no table do not wait for pandas."""

import subprocess
import sys

from tests.sweeps.harness import SAMPLE, arguments

_TELLING = """
import sys
from sweep.cli.main import cli
cli(sys.argv[1:], standalone_mode=False)
print("pandas" in sys.modules)
"""


def loads_pandas(*words):
    done = subprocess.run([sys.executable, "-c", _TELLING, *map(str, words)], capture_output=True, check=True)
    return done.stdout.split()[-1] == b"True"


def test_a_sweep_and_the_explanation_of_its_cell(tmp_path):
    assert not loads_pandas(*arguments(tmp_path, "drops_temperature", flags=("--feature", "temperature")))
    assert not loads_pandas("explain", tmp_path, "command", "temperature")


def test_the_matrix_does():
    assert loads_pandas("report", SAMPLE)
