"""RNNSearch with each part in turn, the Chinese encoders, and one model for three languages."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.comparisons.lab import Lab, Output
from benchmarks.comparisons.standard_runs import SOFTWARE, software_run
from benchmarks.comparisons.tables import Row, Tables, percent, scored_rows, spread
from benchmarks.comparisons.word_faults import dropped_words, renderings_of, repeated_words
from tfnmt.data.alignment.lexicon import LEXICON_FILE, read_lexicon
from tfnmt.evaluation.metrics import corpus_scores

_STEPS = 1000
_SEEDS = (1, 2, 3)
_BASE, _BEST = "rnn_search_plain", "fertility_bias"
_PARTS = (
    *("lstm", "dot", "general", "local"),
    *("position_bias", "markov_bias", "fertility_bias", "coverage", "context_gate"),
    *("coverage+context_gate", "external_memory", "guided_alignment"),
    *("unigram", "words", "mixed", "character_target", "characters", "character_cnn"),
)
_CHINESE_PARTS = ("character_source", "row_convolution", "lattice")
_LANGUAGES = ("en", "de", "fr")
_BILINGUAL = ("en", "de"), ("en", "fr"), ("de", "en")

Runs = Iterator[tuple[str, Path | None]]


def compare(lab: Lab) -> Tables:
    groups = [
        ("multi30k", ("en", "de"), dict(_recurrent(lab))),
        (SOFTWARE, ("zh", "vi"), dict(_chinese(lab))),
        *(("multi30k", pair, dict(_transformers(lab, pair))) for pair in _BILINGUAL),
    ]
    rows = [row for group in groups for row in _rows(lab, *group)]
    seeds = [row for row in rows if row["system"].startswith(f"{_BASE}, seed")]
    noise = {name: spread([row[name] for row in seeds]) for name in ("BLEU", "dev BLEU") if seeds}
    return {"survey": rows, "the baseline over its seeds": [noise] if seeds else []}


def _train(
    lab: Lab, name: str, configs: Sequence[str], pair: Sequence[str] = ("en", "de"), seed: int = 1
) -> Path | None:
    text, bindings = lab.text("multi30k", pair), [f"Training.seed = {seed}"]
    return lab.train(f"survey-{name}", configs, *text, steps=_STEPS, bindings=bindings)


def _recurrent(lab: Lab) -> Runs:
    for seed in _SEEDS:
        yield f"{_BASE}, seed {seed}", _train(lab, f"rnn_search-{seed}", [_BASE], seed=seed)
    yield "fixed_vector", _train(lab, "fixed_vector", ["fixed_vector"])
    yield "fixed_vector+lstm", _train(lab, "fixed_vector+lstm", ["fixed_vector", "parts/lstm"])
    for name in _PARTS:
        yield name, _train(lab, name, [_BASE, *(f"parts/{p}" for p in name.split("+"))])
    # The best of many single runs may be luck, so it gets another seed.
    yield f"{_BEST}, seed 2", _train(lab, f"{_BEST}-2", [_BASE, f"parts/{_BEST}"], seed=2)


def _chinese(lab: Lab) -> Runs:
    yield _BASE, software_run(lab, "rnn_search", [_BASE])
    for part in _CHINESE_PARTS:
        yield part, software_run(lab, part, [_BASE, f"parts/{part}"])


def _transformers(lab: Lab, pair: tuple[str, str]) -> Runs:
    yield "transformer", _train(lab, f"transformer-{'-'.join(pair)}", ["transformer"], pair)
    if pair == _BILINGUAL[0]:
        yield (
            "alignment_head",
            _train(lab, "alignment_head", ["transformer", "parts/alignment_head"]),
        )
    text: list[str | Path] = []
    for way, part in itertools.product(itertools.permutations(_LANGUAGES, 2), ("train", "dev")):
        text += f"--{part}", *lab.files("multi30k", part, way), "--languages", *way
    yield "multilingual", lab.train("survey-multilingual", ["multilingual"], *text, steps=_STEPS)


def _rows(lab: Lab, corpus: str, pair: tuple[str, str], runs: dict[str, Path | None]) -> list[Row]:
    """The first run is the baseline of the others."""
    test, dev = (lab.test_set(corpus, pair, part) for part in ("test", "dev"))
    outputs, on_dev = {}, {}
    for name, run in runs.items():
        to = pair[1] if name.startswith("multilingual") else None
        outputs[name] = lab.translate(run, test._replace(to=to))
        on_dev[run] = lab.translate(run, dev._replace(to=to))
    if not (present := [output for output in outputs.values() if output]):
        return []
    speeds = {}
    if lab.is_wanted("survey-speed"):
        speeds = dict(zip((o.run for o in present), lab.relative_speeds(present), strict=True))
    renderings = _renderings(lab, corpus, pair)

    def figures(output: Output) -> Row:
        references, tuning = test.references[0], on_dev[output.run]
        assert tuning
        return {
            "dev BLEU": round(corpus_scores(tuning.lines, dev.references).bleu, 2),
            "speed": round(speeds[output.run], 2) if speeds else None,
            "repeated": percent(*repeated_words(output.lines, references)),
            "dropped": percent(*dropped_words(test.sources, output.lines, references, renderings)),
        }

    return [{"pair": "-".join(pair), **row} for row in scored_rows(outputs, figures)]


def _renderings(lab: Lab, corpus: str, pair: tuple[str, str]) -> dict[str, set[str]]:
    folder = lab.work / "alignments" / "-".join((corpus, "train", *pair))
    if not folder.exists():
        lab.command("align", "--train", *lab.files(corpus, "train", pair), "--out", folder)
    return renderings_of(read_lexicon(folder / LEXICON_FILE))
