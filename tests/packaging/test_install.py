"""tfnmt as a user installs it: into a new environment, and run far from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("install")]
CHECKOUT = Path(__file__).parents[2]
SMALL = ["Gnmt.width = 32", "Gnmt.encoder_layers = 2", "Gnmt.decoder_layers = 2"]


def run(*command, cwd, text=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment, input=text, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    return folder / "bin"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_training_command_works_from_an_install(environment, origin, tmp_path):
    pip = [environment / "python", "-m", "pip", "--quiet"]
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", CHECKOUT, cwd=tmp_path)
        (package,) = tmp_path.glob("tfnmt-*.whl")
    elif (CHECKOUT / ".git").exists():
        package = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("this copy of the source is not a git checkout")
    run(*pip, "uninstall", "--yes", "tfnmt", cwd=tmp_path)
    run(*pip, "install", "--constraint", CHECKOUT / "constraints.txt", package, cwd=tmp_path)

    train = [environment / "python", "-m", "tfnmt.train", "--config", "configs/gnmt.gin"]
    run(*train, "--steps", "5", *(f"--bind={line}" for line in SMALL), cwd=tmp_path)
    (model,) = tmp_path.glob("runs/*/model.tflite")
    assert (model.parent / "saved_model" / "1" / "saved_model.pb").exists()
    translation = run(environment / "tfnmt", "translate", model, cwd=tmp_path, text="A dog.\n")
    assert translation.strip() and translation.count("\n") == 1


def test_the_runtime_alone_translates_without_tensorflow_or_beam(model_paths, tmp_path):
    run(sys.executable, "-m", "venv", "small", cwd=tmp_path)
    python, tfnmt = (tmp_path / "small" / "bin" / name for name in ("python", "tfnmt"))
    pip = [python, "-m", "pip", "install", "--quiet", "--constraint", CHECKOUT / "constraints.txt"]
    run(*pip, "--requirement", CHECKOUT / "requirements-runtime.txt", cwd=tmp_path)
    run(*pip, "--no-deps", CHECKOUT, cwd=tmp_path)
    installed = run(python, "-m", "pip", "list", cwd=tmp_path).lower()
    assert "tensorflow" not in installed and "beam" not in installed

    model, line = model_paths["tflite"], "The dog sees a cat."
    (tmp_path / "terms.csv").write_text("dog,Vierbeiner\n")
    glossary = "--glossary", "terms.csv"
    assert "Vierbeiner" in run(tfnmt, "translate", model, *glossary, cwd=tmp_path, text=line)
    assert "Transformer" in run(tfnmt, "info", model, cwd=tmp_path)
    example = run(python, CHECKOUT / "examples" / "tflite_client.py", model, line, cwd=tmp_path)
    assert example == run(tfnmt, "translate", model, cwd=tmp_path, text=line)
    refused = subprocess.run(
        [tfnmt, "translate", model_paths["run"]], input=b"", capture_output=True
    )
    assert refused.returncode == 1 and b"with its dependencies" in refused.stderr
