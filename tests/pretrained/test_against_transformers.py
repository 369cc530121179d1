"""The short form of benchmarks/against_transformers.py. It installs Transformers, and downloads."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.against_transformers import compare
from benchmarks.peers import TRANSFORMERS
from tests.support.published_models import PAIRS, write_marian
from tfnmt import Translator
from tfnmt.pretrained.importing import import_model

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("transformers")]

OPUS_MT = Path(__file__).parents[3] / "shared/pretrained/opus-mt-tc-big-fr-en"
LINES = [source for source, _ in PAIRS]
# Its distances reach past the last bucket of relative positions.
LONG = " ".join(LINES[:30])
TO_GERMAN = {"languages": ["en", "de"], "prefix": "translate English to German: "}
# Weights this large make each next piece depend on the source.
SMALL_MARIAN = {"d_model": 32, "init_std": 0.3} | {
    f"{stack}_{name}": size
    for stack in ("encoder", "decoder")
    for name, size in {"layers": 2, "attention_heads": 4, "ffn_dim": 48}.items()
}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformers")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, *TRANSFORMERS.requirements], check=True)
    yield folder / "bin/python"
    shutil.rmtree(folder)


def assert_agrees(python, model, lines=LINES, languages=None, **options):
    found = compare(python, str(model), languages, lines, translated=6, length=20, **options)
    assert found["same_ids"] == len(lines)
    assert found["largest_logit_difference"] < 1e-3
    assert found["same_greedy_translation"] == found["translated"] == 6


def test_t5_small(python):
    assert_agrees(python, "google-t5/t5-small", [LONG, *LINES], **TO_GERMAN)


def test_gated_t5(python):
    assert_agrees(python, "google/flan-t5-small", **TO_GERMAN)


def test_marian_with_a_tag_and_separate_vocabularies(python, tmp_path):
    folder = write_marian(tmp_path / "model", ("en", "gmw"), (">>deu<<", ">>nld<<"), separate=True)
    assert_agrees(python, folder, languages=["en", "nl"], prefix=">>nld<< ", random=SMALL_MARIAN)


@pytest.mark.skipif(not OPUS_MT.exists(), reason="needs the tokenizers of an OPUS-MT model")
def test_marian_with_a_published_vocabulary(python):
    assert_agrees(python, OPUS_MT, random=SMALL_MARIAN)


def test_t5_small_translates_around_what_it_cannot_spell(tmp_path):
    run = import_model("google-t5/t5-small", tmp_path / "run", ["en", "de"])
    lines = ["The file {name} was saved to %s.", "She lives in Łódź with her <b>two</b> children."]
    first, second = Translator(run.folder).translate(lines)
    assert re.fullmatch(r"Die Datei \{name\} wurde \w+ %s gespeichert\.", first)
    assert second.startswith("Sie lebt in Łódź") and "<b>zwei</b>" in second
