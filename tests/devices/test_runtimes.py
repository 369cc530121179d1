"""The real file in each runtime that apps ship, against the LiteRT that tfnmt runs on."""

import functools
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.devices.native import REFERENCE, EmulatedArm
from benchmarks.runtimes import RUNTIMES
from tfnmt import Translator
from tfnmt.text.lines import read_lines

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("devices")]

EXAMPLES = Path(__file__).parents[2] / "examples"
LINES, EMULATED_LINES = 100, 34
# Each of these takes a path of its own through the graph, whatever the model makes of it.
UNUSUAL = ["", "...", "\x02unclosed", "dog " * 2000, "\x02{name}\x03 \x02🦊\x03", ">>xx<< A dog."]


@pytest.fixture(scope="module")
def sources(sample_files):
    return list(read_lines(sample_files.test[0]))[:LINES]


@functools.cache
def reference_results(model, lines):
    return REFERENCE.translate(model, lines)["results"]


@pytest.mark.parametrize("name", RUNTIMES)
@pytest.mark.parametrize("kind", ["transformer", "gnmt", "imported"])
def test_a_runtime_translates_as_ours_does(tiny_export, sources, kind, name):
    runtime = RUNTIMES[name]
    if reason := runtime.missing():
        pytest.skip(reason)
    tag = ">>de<< " * (kind == "imported")
    lines = [line if ">>" in line else tag + line for line in (*UNUSUAL, *sources)]
    expected = reference_results(tiny_export(kind), tuple(lines))
    count = EMULATED_LINES if isinstance(runtime, EmulatedArm) else LINES
    results = runtime.translate(tiny_export(kind), lines[: len(UNUSUAL) + count])["results"]

    same = [result == ours for result, ours in zip(results, expected, strict=False)]
    assert results[: len(UNUSUAL)] == expected[: len(UNUSUAL)]
    assert len({text for text, _ in results[len(UNUSUAL) :]}) > count / 4
    assert sum(same[len(UNUSUAL) :]) >= 0.97 * count


def test_the_python_client_translates_and_stops_at_a_status(tiny_export, sources):
    model = tiny_export("transformer")
    client = [sys.executable, EXAMPLES / "text_client.py", model]
    done = subprocess.run([*client, *sources[:3], "é" * 3000], capture_output=True, text=True)
    assert done.stdout.splitlines() == Translator(model).translate(sources[:3])
    assert done.returncode == 1 and "status 2 for" in done.stderr
