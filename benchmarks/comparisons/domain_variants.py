"""The paper's domain-knowledge Transformer, its ablations and its fusions, on domain text alone."""

from collections.abc import Callable, Sequence

from benchmarks.comparisons.domain import SEEDS, rows_by_seed, term_accuracy
from benchmarks.comparisons.lab import Lab, Output
from benchmarks.comparisons.standard_runs import MONOLINGUAL_TERMS, SOFTWARE, software_run
from benchmarks.comparisons.tables import Row, Tables, scored_rows

_TERMS = 2000
_MODELS = {"transformer": "Transformer", "domain_transformer": "domain Transformer"}
_DOMAIN = ["domain_transformer"]
_VARIANTS: dict[str, tuple[list[str], list[str]]] = {
    "rnn_search": (["rnn_search_plain"], []),
    "no_encoder_terms": (_DOMAIN, ["DomainTransformer.terms_in_encoder = False"]),
    "no_decoder_terms": (_DOMAIN, ["DomainTransformer.terms_in_decoder = False"]),
    **{
        f"{fusion}_fusion": (_DOMAIN, [f"DomainTransformer.fusion = '{fusion}'"])
        for fusion in ("average", "highway", "linear")
    },
    "transformer_words": (["transformer", "parts/words"], []),
    "domain_words": ([*_DOMAIN, "parts/words"], []),
}


def compare(lab: Lab) -> Tables:
    tables = {}
    for languages in ("zh", "vi"), ("vi", "zh"):
        runs_by_seed = {
            seed: {
                name: software_run(lab, model, [model], languages, seed, [MONOLINGUAL_TERMS])
                for model, name in _MODELS.items()
            }
            for seed in SEEDS
        }
        test, accuracy = lab.test_set(SOFTWARE, languages), _term_accuracy(lab, languages)
        tables["-".join(languages)] = rows_by_seed(lab, runs_by_seed, test, accuracy)

    test = lab.test_set(SOFTWARE, ("zh", "vi"))
    runs = {"gate_fusion": software_run(lab, _DOMAIN[0], _DOMAIN, bindings=[MONOLINGUAL_TERMS])}
    for name, (configs, bindings) in _VARIANTS.items():
        runs[name] = software_run(lab, name, configs, bindings=[MONOLINGUAL_TERMS, *bindings])
    outputs = {name: lab.translate(run, test) for name, run in runs.items()}
    tables["zh-vi, one seed"] = scored_rows(outputs, _term_accuracy(lab, ("zh", "vi")))
    return tables


def _term_accuracy(lab: Lab, languages: Sequence[str]) -> Callable[[Output], Row]:
    """Of the training corpus's terms, with their proposed translations."""
    path = lab.work / f"terms-{'-'.join(languages)}.tsv"
    if not path.exists():
        lab.command(
            "terms",
            "--train",
            *lab.files(SOFTWARE, "train", languages),
            "--keep-rare",
            "--count",
            _TERMS,
            "--out",
            path,
        )
    return term_accuracy(path)
