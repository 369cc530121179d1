"""`tfnmt info`: what a run or an export holds. It does not load TensorFlow."""

import argparse
import json
from pathlib import Path
from typing import Any

from tfnmt.workflows.describing import info


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a run, SavedModel or .tflite file"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    metadata = info(arguments.model)
    if arguments.json:
        print(json.dumps(metadata, ensure_ascii=False))
        return
    width = max(map(len, metadata))
    for name, value in metadata.items():
        print(f"{name.replace('_', ' '):{width}}  {_in_words(value)}")


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_in_words(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(value) or "none"
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    return (
        f"{value:.4g}"
        if isinstance(value, float)
        else f"{value:,}"
        if isinstance(value, int)
        else value
    )
