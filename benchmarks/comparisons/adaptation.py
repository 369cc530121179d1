"""A model of everyday sentences adapted to image captions, with and without its old corpus."""

from benchmarks.comparisons.lab import Lab
from benchmarks.comparisons.tables import Tables, scored_rows

_LANGUAGES = ("en", "fr")
_GENERAL, _DOMAIN = "tatoeba-en-fr", "multi30k"
_GENERAL_STEPS, _ADAPTING_STEPS = 1100, 500


def compare(lab: Lab) -> Tables:
    general = lab.train(
        "tatoeba", ["transformer"], *lab.text(_GENERAL, _LANGUAGES), steps=_GENERAL_STEPS
    )
    new = "--init-from", general, *lab.text(_DOMAIN, _LANGUAGES)
    old = "--train", *lab.files(_GENERAL, "train", _LANGUAGES), "--weight", 0.5
    runs = {
        "Tatoeba alone": general,
        "adapted": lab.train("tatoeba-adapted", ["adapt"], *new, steps=_ADAPTING_STEPS),
        "adapted, with a third of Tatoeba": lab.train(
            "tatoeba-mixed", ["adapt"], *new, *old, steps=_ADAPTING_STEPS
        ),
    }
    tests = {corpus: lab.test_set(corpus, _LANGUAGES) for corpus in (_DOMAIN, _GENERAL)}
    return {
        corpus: scored_rows({name: lab.translate(run, test) for name, run in runs.items()})
        for corpus, test in tests.items()
    }
