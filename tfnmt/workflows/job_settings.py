"""The recipe that a job is given, and the folder that it trains in by default."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from tfnmt.config.bindings import Bindings, format_bindings, read_bindings
from tfnmt.workflows.corpora import Corpus


def given_bindings(
    configs: Sequence[Path], bind: str | Sequence[str], steps: int | None, minutes: float | None
) -> Bindings:
    """The settings that the caller gives, the budget included."""
    given = read_bindings(configs, [bind] if isinstance(bind, str) else bind)
    if steps is not None or minutes is not None:
        given.setdefault("Budget", {}).update(steps=steps, minutes=minutes)
    elif given.get("Budget", {}).keys() & {"steps", "minutes"}:
        # One kind of budget replaces the other kind that a run has stored.
        given["Budget"] = {"steps": None, "minutes": None} | given["Budget"]
    return given


def default_folder(
    configs: Sequence[Path], given: Bindings, corpus: Corpus, starts: Sequence[Path] = ()
) -> Path:
    """A name that the same job finds again, and that no other shares."""
    recipe = format_bindings(
        {configurable: given[configurable] for configurable in given if configurable != "Budget"}
    )
    start = [str(folder.resolve()) for folder in starts]
    digest = hashlib.sha256(ascii([recipe, corpus.identity, start]).encode()).hexdigest()
    name = configs[0].stem if configs else "tuned"
    return Path("runs", re.sub(r"[^\w.]+", "-", f"{name}-{corpus.label}")[:60] + f"-{digest[:6]}")
