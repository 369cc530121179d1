"""The Transformer against memory.gin, whose memory is the training set, none or an unrelated one.

Both take the same batches, so they train on the same target tokens.
"""

import bisect
import functools
from collections.abc import Mapping
from pathlib import Path

from benchmarks.comparisons.lab import Lab, Output, TestSet
from benchmarks.comparisons.standard_runs import SOFTWARE, software_run
from benchmarks.comparisons.tables import Row, Tables, scored_rows
from tfnmt.evaluation.metrics import corpus_bleu
from tfnmt.runs.checkpoints import read_checkpoint
from tfnmt.runs.run import Run
from tfnmt.runtime.loading import trained_engine
from tfnmt.runtime.translation import Engine
from tfnmt.runtime.translator import Translator
from tfnmt.text.lines import read_lines
from tfnmt.text.normalize import normalize
from tfnmt.text.rules.memory import TranslationMemory

_LANGUAGES = "zh", "vi"
_UNRELATED = "everyday-zh-vi"
_BANDS = (0.4, 0.6, 0.8)
_WEIGHTS = (0.5, 1.0, 2.0)


def compare(lab: Lab) -> Tables:
    plain, reading = (software_run(lab, name, [name]) for name in ("transformer", "memory"))
    test, dev = (lab.test_set(SOFTWARE, _LANGUAGES, part) for part in ("test", "dev"))
    held_out = {normalize(source) for source in test.sources + dev.sources}
    memories = {corpus: _memory(lab, corpus, held_out) for corpus in (SOFTWARE, _UNRELATED)}

    def translate(
        run: Path | None, corpus: str, part: TestSet = test, weight: float | None = None
    ) -> Output | None:
        if run is None:
            return None

        def measure() -> Row:
            translator = Translator(_engine(run, weight), memory=memories[corpus])
            return {"lines": translator.translate(part.sources)}

        trained_at = (run / "weights.npz").stat().st_mtime_ns
        name = f"{run.name}.{part.name}.{corpus}.{weight}.{trained_at}"
        return Output(run, part, lab.stored(name, measure)["lines"], 0)

    nearest = [memories[SOFTWARE].nearest(source)[:1] for source in test.sources]
    as_it_is = [match[0].target if match else "" for match in nearest]
    outputs = {
        "Transformer": lab.translate(plain, test),
        "Transformer, exact matches": translate(plain, SOFTWARE),
        "memory.gin": translate(reading, SOFTWARE),
        "memory.gin, no memory": lab.translate(reading, test),
        "memory.gin, unrelated memory": translate(reading, _UNRELATED),
        "the nearest match itself": Output(Path(), test, as_it_is, 0),
    }
    on_dev = {"no memory": lab.translate(reading, dev)} | {
        f"{weight:g}, {name} memory": translate(reading, corpus, dev, weight)
        for name, corpus in {"own": SOFTWARE, "unrelated": _UNRELATED}.items()
        for weight in _WEIGHTS
    }
    similarities = [match[0].similarity if match else 0 for match in nearest]
    return {
        "zh-vi": scored_rows(outputs, _target_tokens),
        "BLEU by the similarity of the nearest match": _by_band(outputs, test, similarities),
        "memory_weight, on the dev set": scored_rows(on_dev),
    }


@functools.cache
def _engine(run: Path, weight: float | None) -> Engine:
    trained = Run.open(run)
    if weight:
        trained.bindings["Transformer"]["memory_weight"] = weight
    return trained_engine(trained)


def _memory(lab: Lab, corpus: str, held_out: set[str]) -> TranslationMemory:
    pairs = zip(*map(read_lines, lab.files(corpus, "train", _LANGUAGES)), strict=True)
    return TranslationMemory(pair for pair in pairs if normalize(pair[0]) not in held_out)


def _target_tokens(output: Output) -> Row:
    paths = Run(output.run).checkpoints.paths() if output.run.name else []
    states = [read_checkpoint(path, metadata_only=True).metadata for path in paths]
    return {"target tokens": max((state["target_tokens"] for state in states), default=None)}


def _by_band(
    outputs: Mapping[str, Output | None], test: TestSet, similarities: list[float]
) -> list[Row]:
    rows, bounds = [], (0, *_BANDS, 1)
    for band in range(len(_BANDS) + 1):
        if own := [n for n, s in enumerate(similarities) if bisect.bisect(_BANDS, s) == band]:
            references = [[test.references[0][n] for n in own]]
            scores = {
                name: round(corpus_bleu([output.lines[n] for n in own], references), 2)
                for name, output in outputs.items()
                if output
            }
            label = f"{bounds[band]:g} to {bounds[band + 1]:g}"
            rows.append({"similarity": label, "lines": len(own), **scores})
    return rows
