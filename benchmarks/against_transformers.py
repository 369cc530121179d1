"""Compares an imported model's ids, logits and greedy translations with those of Transformers."""

import argparse
import dataclasses
import json
import subprocess
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import find_corpus
from benchmarks.peers import TRANSFORMERS
from benchmarks.workers.protocol import Message
from tfnmt.atomic import temporary_folder
from tfnmt.errors import UserError
from tfnmt.pretrained.files import ModelFiles
from tfnmt.pretrained.importing import convert, import_model
from tfnmt.pretrained.pieces import ADDED, Pieces
from tfnmt.runs.run import Run
from tfnmt.text.lines import read_lines
from tfnmt.text.special_ids import END, PAD, START

_WORKER = Path(__file__).parent / "workers" / "transformers_reference.py"
_SCORED_LINES = 20
_BATCH = 32


def compare(
    python: Path,
    model: str,
    languages: list[str] | None,
    lines: list[str],
    translated: int,
    length: int = 64,
    prefix: str = "",
    random: dict[str, Any] | None = None,
) -> Message:
    """`python` has Transformers, which reads `prefix` before each line, as its users write it.

    With `random`, the weights are drawn, for the model's configuration with these changes.
    """
    with temporary_folder() as folder:
        request: Message = {"model": model, "lines": lines, "prefix": prefix, "random": random}
        request |= {"translated": translated, "length": length, "scored": _SCORED_LINES}
        text = json.dumps(request | {"out": str(folder)})
        done = subprocess.run([python, "-I", _WORKER], input=text, capture_output=True, text=True)
        if done.returncode:
            raise UserError(f"Transformers failed:\n{done.stderr[-2000:]}")
        reference = json.loads((folder / "reference.json").read_bytes())
        with np.load(folder / "logits.npz") as archive:
            logits = list(archive.values())
        _, _, source, target, *_ = convert(ModelFiles(reference["model"]), languages)
        run = import_model(reference["model"], folder / "run", languages)

        tags = run.vocabulary.language_ids(None)
        ours = [[*tags, *run.vocabulary.source.encode(line), END] for line in lines]
        theirs = reference["sources"]
        same = [source.original_ids[a].tolist() == b for a, b in zip(ours, theirs, strict=True)]
        # There it loses a character, or reads another, and the text rules take over.
        is_lossy = [
            reference["unknown"] in ids or not unicodedata.is_normalized("NFKC", line)
            for line, ids in zip(lines, theirs, strict=True)
        ]
        sources = {n: ours[n] for n in range(translated) if same[n]}
        return {
            "lines": len(lines),
            "same_ids": sum(same),
            "other_ids_where_transformers_keeps_the_text": sum(
                not (alike or lossy) for alike, lossy in zip(same, is_lossy, strict=True)
            ),
            **_decoded(run, target, sources, reference["greedy"], logits, length),
        }


def _decoded(
    run: Run,
    target: Pieces,
    sources: dict[int, list[int]],
    expected: list[list[int]],
    logits: list[np.ndarray],
    length: int,
) -> Message:
    model = run.load_model()
    import tensorflow as tf

    from tfnmt.search.translate import translate_ids

    options = dataclasses.replace(run.search, beam=1, length_ratio=0, length_margin=length)
    search = tf.function(
        lambda ids: translate_ids(model, ids, options).ids[:, 0],
        input_signature=[tf.TensorSpec([None, None], tf.int32)],
        autograph=False,
    )
    order, same = sorted(sources, key=lambda number: len(sources[number])), 0
    for first in range(0, len(order), _BATCH):
        numbers = order[first : first + _BATCH]
        rows = search(tf.ragged.constant([sources[n] for n in numbers]).to_tensor()).numpy()
        for number, row in zip(numbers, rows, strict=True):
            same += target.original_ids[row[row != PAD]].tolist() == expected[number]

    (kept,) = np.nonzero(target.original_ids != ADDED)
    own_ids = dict(zip(target.original_ids[kept].tolist(), kept.tolist(), strict=True))
    errors = []
    for number in sources.keys() & range(len(logits)):
        pieces = [START, *map(own_ids.__getitem__, expected[number])]
        (found,) = model({"source_ids": [sources[number]], "target_ids": [pieces]}).numpy()
        errors.append(abs(found[:, kept] - logits[number][:, target.original_ids[kept]]).max())
    return {
        "largest_logit_difference": float(max(errors)),
        "translated": len(sources),
        "same_greedy_translation": same,
    }


def _measure(arguments: argparse.Namespace) -> Message:
    lines = list(read_lines(arguments.text)) if arguments.text else None
    lines = (lines or find_corpus(arguments.corpus).distinct_sources())[: arguments.lines]
    return compare(
        arguments.python or TRANSFORMERS.python(),
        arguments.model,
        arguments.languages,
        lines,
        min(8 if arguments.quick else arguments.translated, len(lines)),
        16 if arguments.random else 64,  # Random weights never end a translation.
        arguments.prefix,
        {} if arguments.random else None,
    )


if __name__ == "__main__":
    parser = new_parser("against_transformers", __doc__)
    add = parser.add_argument
    add("model", metavar="NAME|FOLDER")
    add("--languages", nargs=2, metavar=("SOURCE", "TARGET"))
    add("--prefix", default="", help='for Transformers, such as "translate English to German: "')
    add("--random", action="store_true", help="draw the weights, for a folder that has none")
    add("--text", type=Path, metavar="FILE", help="the sources, in place of Multi30k's")
    add("--lines", type=int, default=3000, help="how many to tokenise")
    add("--translated", type=int, default=3000, help="how many of them to translate")
    add("--python", type=Path, help="one that has Transformers; by default it is installed")
    run_benchmark(parser, _measure)
