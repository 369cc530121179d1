"""The SavedModel under the TensorFlow and tensorflow-text that TF Serving 2.20 is built from."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import export
from tfnmt import Translator
from tfnmt.workflows.exporting import export_run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("serving")]

EXPORT = Path(export.__file__).parent
CLIENT = Path(__file__).parents[1] / "support/serving_client.py"


def output_of(*words, stdin=""):
    done = subprocess.run(list(map(str, words)), input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    output_of(sys.executable, "-m", "venv", folder)
    install = (folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile")
    output_of(*install, "tensorflow==2.20.*", "tensorflow-text==2.20.*")
    output_of(
        *install, "--no-deps", "--target", folder / "protos", "tensorflow-serving-api==2.20.*"
    )
    yield folder
    shutil.rmtree(folder)  # about 2 GB


def test_the_table_of_ops_is_that_of_the_release(environment):
    listed = output_of(environment / "bin/python", "-I", EXPORT / "list_serving_ops.py")
    assert listed.splitlines()[1:] == (EXPORT / "serving_ops.txt").read_text().splitlines()[1:]


@pytest.mark.parametrize("fixture", ["transformer_run", "gnmt_run"])
def test_the_saved_model_warms_up_and_translates(environment, request, tmp_path, fixture):
    run = request.getfixturevalue(fixture)
    export_run(run, "savedmodel", tmp_path / "served")
    sources = [source for source, *_ in run.dev_pairs()[:20]]
    lines = [*sources, "", "Cafe\u0301\t🦊", " ".join(sources)]
    client = (environment / "bin/python", "-I", CLIENT, tmp_path / "served", environment / "protos")
    report = json.loads(output_of(*client, stdin=json.dumps(lines)))
    expected = Translator(run.folder).translate(lines)
    assert report.pop("tensorflow").startswith("2.20.")
    assert report == {
        "name": "tfnmt",
        "warmed": {"serving_default": True, "n_best": True, "glossary": True},
        "session": expected,
        "python": expected,
    }
