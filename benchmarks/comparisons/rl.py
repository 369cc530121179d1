"""RL against more plain training, for the same minutes from the same run."""

from benchmarks.comparisons.lab import Lab
from benchmarks.comparisons.standard_runs import multi30k_run
from benchmarks.comparisons.tables import Tables, scored_rows

_MINUTES = 15
# The control has RL's choice among its weights, so only the objective differs.
_CONTROL = [
    "Training.learning_rate = 0.002",
    "Training.warmup_steps = 50",
    "Training.decay_share = 1.0",
    "Validation.keep_start = True",
    "Validation.beam = None",
    "Validation.final_sentences = 2000",
]


def compare(lab: Lab) -> Tables:
    tables = {}
    for model, target in ("gnmt", "fr"), ("gnmt", "de"), ("transformer", "de"):
        name, before = f"{model}-en-{target}", multi30k_run(lab, model, target)
        start = "--init-from", before
        runs = {
            "control": lab.train(
                f"{name}-control", [], *start, minutes=_MINUTES, bindings=_CONTROL
            ),
            "before": before,
            "RL": lab.train(f"{name}-rl", ["rl"], *start, minutes=_MINUTES),
        }
        test = lab.test_set("multi30k", ("en", target))
        tables[name] = scored_rows({label: lab.translate(run, test) for label, run in runs.items()})
    return tables
