"""Small parallel corpora for the tests of the Beam jobs."""

import random
from pathlib import Path

import pytest

from tfnmt.data.sample_grammar import sentence_pair
from tfnmt.files.corpus_files import CorpusFiles


def generated_pairs(count, seed=0):
    rng, pairs = random.Random(seed), {}
    while len(pairs) < count:
        pairs.update([sentence_pair(rng)])
    return list(pairs.items())


def write_pairs(folder, name, pairs):
    paths = str(folder / f"{name}.src"), str(folder / f"{name}.tgt")
    for side, path in enumerate(paths):
        Path(path).write_bytes("".join(f"{pair[side]}\n" for pair in pairs).encode())
    return paths


def public_corpus(*names):
    """Files of the corpora that may lie beside the checkout; without them the test is skipped."""
    paths = [Path(__file__).parents[3] / "shared" / "corpora" / name for name in names]
    if not all(path.exists() for path in paths):
        pytest.skip(f"needs {names[0]} under ../shared/corpora")
    return tuple(map(str, paths))


def prepare_files(train, dev, out, options, **arguments):
    """`prepare` for one pair of training files, and one of dev files or None."""
    from beam_pipelines.prepare import prepare

    corpora = [[CorpusFiles(tuple(map(str, files)))] if files else [] for files in (train, dev)]
    return prepare(*corpora, out, options, **arguments)
