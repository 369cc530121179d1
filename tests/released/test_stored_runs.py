"""The release's runs, prepared data and alignments open, translate, train on and export."""

import json
from pathlib import Path

import pytest

from tests.released.checks import assert_described_like, assert_translates_like
from tests.released.release import expected
from tests.released.runs import RUNS, WHOLE_RUNS
from tests.released.usage import command, lines_of, matrices, newest_checkpoint, resume

TRANSLATORS = [name for name in RUNS if name != "elmo"]


def each(names, quick):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name not in quick)) for name in names]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_is_described_alike(name, released):
    released(name)
    assert_described_like(name, name)


@pytest.mark.parametrize("name", TRANSLATORS)
def test_a_run_translates_alike_and_is_not_changed_by_it(name, released):
    released(name)
    before = contents(name)
    assert_translates_like(name, name)
    assert contents(name) == before


@pytest.mark.parametrize("name", each(WHOLE_RUNS, quick=["transformer"]))
def test_the_same_command_takes_the_steps_that_the_release_took(name, released):
    """The Transformer's batches are annotated from its stored alignments."""
    released(name)
    found, pinned = resume(name), expected(name)["resumed"]
    assert found["figures"] == pytest.approx(pinned["figures"], rel=2e-3)
    assert found["distances"] == pytest.approx(pinned["distances"], rel=1e-2)
    assert found["directions"] == pytest.approx(pinned["directions"], abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("name", WHOLE_RUNS)
def test_a_new_run_starts_from_its_weights_and_data(name, released):
    released(name)
    slowly = "--bind 'Training.learning_rate = 1e-4' --bind 'Validation.sentences = 0'"
    command(f"train --init-from {name} --run new --steps 1 {slowly} --no-export")
    old, new = matrices(f"{name}/weights.npz"), matrices(newest_checkpoint("new"))
    assert new.keys() == old.keys()
    assert 0 < max(abs(new[key] - old[key]).max() for key in old) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(WHOLE_RUNS.keys() - {"elmo", "transformer"}))
def test_a_run_exports(name, released):
    """ELMo has no export of its own, and the Transformer's are in test_stored_exports.py."""
    released(name)
    command(f"export {name} --format tflite --float --out model.tflite")
    assert_translates_like("model.tflite", name)


def test_prepared_data_is_aligned_alike_over_its_stored_alignments(released):
    released("transformer")
    links = Path("transformer/alignment/alignments.txt")
    stored = lines_of(links)
    links.write_text("")
    command("align --data transformer/data --out transformer/alignment")
    same = sum(old == new for old, new in zip(stored, lines_of(links), strict=True))
    assert same >= 0.98 * len(stored)  # A word that stands twice can tie with itself.


def test_new_data_keeps_a_stored_vocabulary(released):
    released("gnmt")
    for number, origin in enumerate(["gnmt", "gnmt/data"]):
        command(f"prepare --train test.en test.de --vocabulary {origin} --out {number}")
        vocabulary = Path(f"{number}/source.model").read_bytes()
        assert vocabulary == Path("gnmt/data/source.model").read_bytes()
        assert json.loads(Path(f"{number}/report.json").read_bytes())["pairs_read"] == 60
