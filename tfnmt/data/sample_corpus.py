"""The built-in sample: generated text for trying the toolkit. Its scores say nothing of quality."""

import os
import random
from pathlib import Path
from typing import NamedTuple

from tfnmt.atomic import writing_file
from tfnmt.data.sample_grammar import sentence_pair
from tfnmt.errors import UserError

MAX_PAIRS = 1_000_000


class SampleFiles(NamedTuple):
    """Each is (English file, German file)."""

    train: tuple[str, str]
    dev: tuple[str, str]
    test: tuple[str, str]


def write_sample(folder: str | os.PathLike[str], pairs: int = 20_000, seed: int = 0) -> SampleFiles:
    """Writes `pairs` training pairs, and a tenth as many (1 to 200) for each of dev and test.

    No sentence occurs twice. The files are named generated-train.en and so on.
    """
    if not 1 <= pairs <= MAX_PAIRS:
        raise UserError(f"the sample can have from 1 to {MAX_PAIRS:,} pairs, not {pairs}")
    held_out = min(200, max(1, pairs // 10))
    rng = random.Random(seed)
    translations: dict[str, str] = {}
    while len(translations) < pairs + 2 * held_out:
        english, german = sentence_pair(rng)
        translations[english] = german
    corpus = list(translations.items())
    rng.shuffle(corpus)  # the short sentences are all drawn early
    return SampleFiles(
        train=_write(Path(folder), "train", corpus[:pairs]),
        dev=_write(Path(folder), "dev", corpus[pairs : pairs + held_out]),
        test=_write(Path(folder), "test", corpus[pairs + held_out :]),
    )


def _write(folder: Path, part: str, pairs: list[tuple[str, str]]) -> tuple[str, str]:
    paths = str(folder / f"generated-{part}.en"), str(folder / f"generated-{part}.de")
    for side, path in enumerate(paths):
        with writing_file(path) as temporary:
            temporary.write_bytes("".join(f"{pair[side]}\n" for pair in pairs).encode())
    return paths
