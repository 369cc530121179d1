"""Picks the command, runs it, and turns a user's mistake into a short message.

A command is a module here with `add_arguments(parser)` and `run(arguments)`. It imports
TensorFlow and Beam inside `run`, so that `--help` and argument errors answer at once.
"""

import argparse
import importlib
import keyword
import logging
import os
import sys
from collections.abc import Sequence

from tfnmt.config.modules import import_user_module
from tfnmt.errors import UserError
from tfnmt.version import __version__

COMMANDS = {
    "import": "turn a pretrained T5 or Marian translator into a run",
    "prepare": "clean parallel text, learn a vocabulary and write training shards",
    "align": "align the words of parallel text",
    "terms": "find a domain's terms in its text, and propose translations",
    "train": "prepare, train, evaluate and export a translator",
    "distill": "train a small, fast student on a teacher's translations",
    "backtranslate": "turn monolingual target text into synthetic training pairs",
    "translate": "translate text with a run, a SavedModel or a .tflite file",
    "serve": "serve models to Weblate, TF Serving's clients and a browser",
    "evaluate": "score a model's translations against references",
    "score": "give the likelihood of translations that you have",
    "info": "say what a run or an export holds",
    "export": "write a run as a SavedModel, a .tflite file or a CTranslate2 model",
}
_WITHOUT_MODEL = ("import", "prepare", "align", "terms")
INTERRUPTED = 130  # 128 + SIGINT, as shells report it
BROKEN_PIPE = 141  # 128 + SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command line and returns its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    # Everything after `--` belongs to Apache Beam.
    end = words.index("--") if "--" in words else len(words)
    parser = _parser(words[0] if words else None)
    if stray := [word for word in words[:end] if word.startswith(("--s3_", "--aws_"))]:
        parser.error(f"{stray[0].partition('=')[0]} goes after --")  # argparse would echo a key
    arguments = parser.parse_args(words[:end])
    if words[end + 1 :]:
        if "beam_options" not in arguments:
            parser.error(f"{arguments.command} takes no Beam options after --")
        arguments.beam_options = words[end + 1 :]
    _log_to_standard_error()
    try:
        for module in getattr(arguments, "imports", ()):
            import_user_module(module)
        arguments.run_command(arguments)
    except UserError as error:
        print(f"tfnmt: error: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        advice = "install tfnmt with its dependencies"
        print(f"tfnmt: error: this needs the package {error.name}; {advice}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader left, as `head` does. Python would fail again flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as error:
        location = f"{error.filename}: " if error.filename else ""
        print(f"tfnmt: error: {location}{error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tfnmt", description="Neural machine translation.")
    parser.add_argument("--version", action="version", version=f"tfnmt {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = importlib.import_module(
                f"tfnmt.commands.{name}{'_' * keyword.iskeyword(name)}"
            )
            module.add_arguments(command)
            if name not in _WITHOUT_MODEL:
                command.add_argument(
                    "--import",
                    dest="imports",
                    action="append",
                    default=[],
                    metavar="MODULE",
                    help="a module or .py file that registers classes of your own; may repeat",
                )
            command.set_defaults(run_command=module.run)
    return parser


def _log_to_standard_error() -> None:
    for package in ("tfnmt", "beam_pipelines", "export"):
        logger = logging.getLogger(package)
        logger.handlers = [logging.StreamHandler(sys.stderr)]
        logger.setLevel(logging.INFO)
        logger.propagate = False
