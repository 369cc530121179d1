"""Confidence intervals, and sacreBLEU's paired bootstrap against the first system."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from tfnmt.evaluation.metrics import References, comparable, tokenizer_for

RESAMPLES = 1000


class Estimate(NamedTuple):
    score: float
    margin: float  # half of the 95% interval
    p_value: float | None  # of the difference from the first system


def compare_systems(
    systems: Sequence[Sequence[str]],
    references: References,
    *,
    tokenizer: str | None = None,
    lowercase: bool = False,
) -> list[dict[str, Estimate]]:
    """Each system's "bleu" and "chrf"."""
    lines, usable = zip(*(comparable(system, references) for system in systems), strict=True)
    tokenize = tokenizer or tokenizer_for(references)
    metrics = {
        "bleu": BLEU(tokenize=tokenize, lowercase=lowercase, force=True, references=usable[0]),
        "chrf": CHRF(lowercase=lowercase, references=usable[0]),
    }
    named = [(str(number), system) for number, system in enumerate(lines)]
    _, results = PairedTest(named, metrics, None, test_type="bs", n_samples=RESAMPLES)()
    columns: dict[str, Any] = dict(zip(metrics, list(results.values())[1:], strict=True))

    def estimate(name: str, number: int) -> Estimate:
        result = columns[name][number]
        # sacreBLEU would call a difference of exactly nothing significant.
        is_tie = number > 0 and result.score == columns[name][0].score
        return Estimate(result.score, float(result.ci), 1.0 if is_tie else result.p_value)

    return [{name: estimate(name, number) for name in metrics} for number in range(len(systems))]
