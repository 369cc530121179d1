"""Trains and scores the systems of one comparison. It stores each result, and resumes."""

import argparse
import importlib
import json
import logging
import sys
from pathlib import Path

from benchmarks.comparisons.lab import Lab
from benchmarks.comparisons.tables import as_markdown
from benchmarks.places import WORK
from tfnmt.errors import UserError
from tfnmt.quiet import start_tensorflow

COMPARISONS = (
    "rl",
    "adaptation",
    "glossary",
    "pair_filter",
    "domain",
    "domain_variants",
    "memory",
    "low_resource",
    "survey",
    "placeholders",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.compare", description=__doc__)
    add = parser.add_argument
    add("comparison", choices=COMPARISONS)
    add("--corpora", type=Path, required=True, metavar="DIR", help="a folder for each corpus")
    add("--work", type=Path, metavar="DIR", help="for the runs and results (default: in runs/)")
    add("--only", nargs="+", metavar="PATTERN", help="train only these runs; show what is stored")
    add("--quick", action="store_true", help="check that it all runs; the figures mean nothing")
    add("--json", action="store_true", help="print the tables as JSON")
    arguments = parser.parse_args()
    logger = logging.getLogger("benchmarks")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    work = arguments.work or WORK / ("comparisons-quick" if arguments.quick else "comparisons")
    lab = Lab(arguments.corpora.resolve(), work.resolve(), arguments.only, arguments.quick)
    try:
        start_tensorflow()
        module = importlib.import_module(f"benchmarks.comparisons.{arguments.comparison}")
        tables = module.compare(lab)
    except UserError as error:
        sys.exit(f"{parser.prog}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(json.dumps(tables, indent=2) if arguments.json else as_markdown(tables))


if __name__ == "__main__":
    main()
