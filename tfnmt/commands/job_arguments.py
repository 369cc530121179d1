"""The arguments that `train` and `distill` share: the recipe, the run folder and the budget."""

import argparse
import hashlib
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from tfnmt.commands.corpora import Corpus
from tfnmt.config.bindings import Bindings, format_bindings, read_bindings


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        action="append",
        default=[],
        metavar="FILE",
        help="a gin recipe, such as configs/transformer.gin; may repeat, and later files win",
    )
    parser.add_argument(
        "--bind",
        action="append",
        default=[],
        metavar="'NAME = VALUE'",
        help="one more setting, such as 'Transformer.width = 256'; may repeat",
    )
    parser.add_argument(
        "--run",
        type=Path,
        metavar="DIR",
        help="the run folder; a rerun resumes (default: in runs/, named for the recipe and corpus)",
    )
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", type=_positive(int), metavar="N", help="train for N steps")
    budget.add_argument(
        "--minutes", type=_positive(float), metavar="M", help="fit training into M minutes"
    )
    parser.add_argument("--no-export", action="store_true", help="write no SavedModel or .tflite")
    parser.set_defaults(beam_options=[])


def given_bindings(arguments: argparse.Namespace) -> Bindings:
    """The settings that the command line gives, its budget included."""
    given = read_bindings(arguments.config, arguments.bind)
    if arguments.steps or arguments.minutes:
        given.setdefault("Budget", {}).update(steps=arguments.steps, minutes=arguments.minutes)
    elif given.get("Budget", {}).keys() & {"steps", "minutes"}:
        # One kind of budget replaces the other kind that a run has stored.
        given["Budget"] = {"steps": None, "minutes": None} | given["Budget"]
    return given


def run_folder(
    arguments: argparse.Namespace, given: Bindings, corpus: Corpus, starts: Sequence[Path] = ()
) -> Path:
    """--run, or a name that the same command finds again and that no other shares."""
    if arguments.run:
        return arguments.run
    recipe = format_bindings(
        {configurable: given[configurable] for configurable in given if configurable != "Budget"}
    )
    start = [str(folder.resolve()) for folder in starts]
    digest = hashlib.sha256(ascii([recipe, corpus.identity, start]).encode()).hexdigest()
    name = Path(arguments.config[0]).stem if arguments.config else "tuned"
    return Path("runs", re.sub(r"[^\w.]+", "-", f"{name}-{corpus.label}")[:60] + f"-{digest[:6]}")


def _positive(kind: type[int] | type[float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
        return kind(text)

    return number
