"""RNNSearch with each part in turn, the Chinese encoders, and one model for three languages."""

import itertools
from collections import Counter
from pathlib import Path

from benchmarks.comparisons.lab import Lab, Output
from benchmarks.comparisons.standard_runs import SOFTWARE, software_run
from benchmarks.comparisons.tables import Row, Tables, percent, scored_rows, spread
from tfnmt.text.units import term_key

_STEPS = 1000
_SEEDS = (1, 2, 3)
_PARTS = (
    *("fixed_vector", "fixed_vector+lstm", "lstm", "dot", "general", "local"),
    *("position_bias", "markov_bias", "fertility_bias", "coverage", "context_gate"),
    *("coverage+context_gate", "external_memory", "guided_alignment"),
    *("unigram", "words", "mixed", "character_target", "characters", "character_cnn"),
)
_CHINESE_PARTS = ("character_source", "row_convolution", "lattice")
_LANGUAGES = ("en", "de", "fr")


def compare(lab: Lab) -> Tables:
    test = lab.test_set("multi30k", ("en", "de"))

    def output(name: str, configs: list[str], seed: int = 1) -> Output | None:
        text, bindings = lab.text("multi30k", ("en", "de")), [f"Training.seed = {seed}"]
        return lab.translate(
            lab.train(f"survey-{name}", configs, *text, steps=_STEPS, bindings=bindings), test
        )

    outputs = {
        f"rnn_search, seed {s}": output(f"rnn_search-{s}", ["rnn_search"], s) for s in _SEEDS
    }
    for name in _PARTS:
        outputs[name] = output(name, ["rnn_search", *(f"parts/{part}" for part in name.split("+"))])
    rows = scored_rows(outputs, _faults)
    if scores := [row["BLEU"] for row in rows if "seed" in row["system"]]:
        rows.append({"system": "rnn_search, mean", "BLEU": spread(scores)})
    transformers = {
        "transformer": output("transformer-en-de", ["transformer"]),
        "alignment_head": output("alignment_head", ["transformer", "parts/alignment_head"]),
    }
    chinese = {"rnn_search": software_run(lab, "rnn_search", ["rnn_search"])}
    chinese |= {
        part: software_run(lab, part, ["rnn_search", f"parts/{part}"]) for part in _CHINESE_PARTS
    }
    software = lab.test_set(SOFTWARE, ("zh", "vi"))
    return {
        "RNNSearch, en-de": rows,
        "Transformer, en-de": scored_rows(transformers, _faults),
        "RNNSearch, zh-vi": scored_rows(
            {n: lab.translate(run, software) for n, run in chinese.items()}, _faults
        ),
        **_multilingual(lab),
    }


def _multilingual(lab: Lab) -> Tables:
    """The one model has the steps of one bilingual model, for all six directions."""
    directions = list(itertools.permutations(_LANGUAGES, 2))
    words: list[str | Path] = []
    for pair, part in itertools.product(directions, ("train", "dev")):
        words += f"--{part}", *lab.files("multi30k", part, pair), "--languages", *pair
    joint, tables = lab.train("survey-multilingual", ["multilingual"], *words, steps=_STEPS), {}
    for pair in ("en", "de"), ("en", "fr"), ("de", "en"), ("de", "fr"):
        name, test = "-".join(pair), lab.test_set("multi30k", pair)
        alone = lab.train(
            f"survey-transformer-{name}", ["transformer"], *lab.text("multi30k", pair), steps=_STEPS
        )
        outputs = {
            "bilingual": lab.translate(alone, test),
            "multilingual": lab.translate(joint, test._replace(to=pair[1])),
        }
        tables[f"Languages, {name}"] = scored_rows(outputs, _faults)
    return tables


def _faults(output: Output) -> Row:
    """A word is repeated if it comes again and more often than in the reference. The dropped words
    are those by which a translation falls short of its reference's length.
    """
    counts = Counter[str]()
    for texts in zip(output.test.references[0], output.lines, strict=True):
        wanted, found = (Counter(filter(str.isalnum, term_key(text).split())) for text in texts)
        counts.update(wanted=wanted.total(), found=found.total())
        counts["repeated"] += sum(max(n - max(wanted[word], 1), 0) for word, n in found.items())
        counts["dropped"] += max(wanted.total() - found.total(), 0)
    return {
        "sentences/s": round(output.sentences_per_second),
        "repeated": percent(counts["repeated"], counts["found"]),
        "dropped": percent(counts["dropped"], counts["wanted"]),
    }
