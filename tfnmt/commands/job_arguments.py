"""The arguments that `train` and `distill` share: the recipe, the run folder and the budget."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any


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


def job_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """As `Run.train` and `Run.distill` name them."""
    names = ("config", "bind", "steps", "minutes", "beam_options")
    options = {name: getattr(arguments, name) for name in names}
    return options | {"folder": arguments.run, "export": not arguments.no_export}


def _positive(kind: type[int] | type[float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
        return kind(text)

    return number
