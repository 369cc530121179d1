"""The trained Transformer in its three forms, exported once for all tests."""

import subprocess
import sys

import pytest

from tfnmt.workflows.exporting import export_run

FORMS = ("run", "savedmodel", "tflite")


@pytest.fixture(scope="session")
def model_paths(transformer_run, build_once):
    names = {"savedmodel": "served", "tflite": "model.tflite"}

    def build(folder):
        for form, name in names.items():
            export_run(transformer_run, form, folder / name)

    folder = build_once("transformer-exports", build)
    return {"run": transformer_run.folder, **{form: folder / name for form, name in names.items()}}


def command(*words):
    return [sys.executable, "-m", "tfnmt", *map(str, words)]


def tfnmt(*words, stdin=b""):
    return subprocess.run(command(*words), input=stdin, capture_output=True, timeout=300)
