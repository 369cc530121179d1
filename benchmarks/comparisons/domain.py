"""The domain-knowledge Transformer against its baselines, ablations and other fusions."""

from collections import Counter
from collections.abc import Callable, Sequence

from benchmarks.comparisons.lab import Lab, Output
from benchmarks.comparisons.standard_runs import SOFTWARE, software_run
from benchmarks.comparisons.tables import Row, Tables, percent, scored_rows, spread
from tfnmt.files.term_lists import read_glossary
from tfnmt.text.normalize import normalize
from tfnmt.text.units import term_key

_SEEDS = (1, 2, 3)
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
        test, accuracy, rows = lab.test_set(SOFTWARE, languages), _term_accuracy(lab, languages), []
        for seed in _SEEDS:
            runs = {
                name: software_run(lab, model, [model], languages, seed)
                for model, name in _MODELS.items()
            }
            outputs = {name: lab.translate(run, test) for name, run in runs.items()}
            rows += [{"seed": seed, **row} for row in scored_rows(outputs, accuracy)]
        for name in _MODELS.values():
            if scores := [row["BLEU"] for row in rows if row["system"] == name]:
                rows.append({"seed": "mean", "system": name, "BLEU": spread(scores)})
        tables["-".join(languages)] = rows

    test = lab.test_set(SOFTWARE, ("zh", "vi"))
    runs = {"gate_fusion": software_run(lab, _DOMAIN[0], _DOMAIN)}
    for name, (configs, bindings) in _VARIANTS.items():
        runs[name] = software_run(lab, name, configs, bindings=bindings)
    outputs = {name: lab.translate(run, test) for name, run in runs.items()}
    tables["zh-vi, one seed"] = scored_rows(outputs, _term_accuracy(lab, ("zh", "vi")))
    return tables


def _term_accuracy(lab: Lab, languages: Sequence[str]) -> Callable[[Output], Row]:
    """Of the training corpus's terms whose proposed translation the reference has, the share that
    the translation has too.
    """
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
    glossary = read_glossary(path)

    def accuracy(output: Output) -> Row:
        verdicts = Counter[bool]()
        for source, *texts in zip(
            output.test.sources, output.test.references[0], output.lines, strict=True
        ):
            reference, translation = (f" {term_key(text)} " for text in texts)
            for match in glossary.find(normalize(source)):
                if (wanted := f" {term_key(glossary.forms[match.key][0])} ") in reference:
                    verdicts[wanted in translation] += 1
        return {"terms right": percent(verdicts[True], verdicts.total())}

    return accuracy
