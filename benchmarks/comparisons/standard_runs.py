"""The runs that comparisons share. Their steps are about 10, 20 and 5 minutes on 2 cores."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.comparisons.lab import Lab

MULTI30K_STEPS = {"transformer": 2214, "gnmt": 2689}
SOFTWARE = "software-zh-vi"
SOFTWARE_STEPS = 1100
MONOLINGUAL_TERMS = "Prepare.term_translations = False"
NO_ANNOTATION = ("Annotation.term_share = 0.0", "Annotation.placeholder_share = 0.0")


def multi30k_run(lab: Lab, model: str, target: str) -> Path | None:
    text = lab.text("multi30k", ("en", target))
    return lab.train(f"{model}-en-{target}", [model], *text, steps=MULTI30K_STEPS[model])


def software_run(
    lab: Lab,
    name: str,
    configs: Sequence[str],
    languages: Sequence[str] = ("zh", "vi"),
    seed: int = 1,
    bindings: Sequence[str] = (),
) -> Path | None:
    return lab.train(
        f"{'-'.join(languages)}-{name}-{seed}",
        configs,
        *lab.text(SOFTWARE, languages),
        steps=SOFTWARE_STEPS,
        bindings=[f"Training.seed = {seed}", *bindings],
    )
