"""The arguments that `translate` and `evaluate` share."""

import argparse
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfnmt.runtime.translator import Translator


def add_translator_options(parser: argparse.ArgumentParser) -> None:
    """Adds MODEL, and the options of its translator and of the text reader."""
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run folder, a SavedModel folder or a .tflite file")
    add("--beam", type=int, metavar="N", help="1 is greedy (default: the model's own)")
    add("--threads", type=int, metavar="N", help="cores to use (default: all)")
    add("--batch-size", type=int, metavar="N", help="the most sentences to search together")
    add("--encoding", metavar="NAME", help="of the text to read (default: UTF-8)")


def open_translator(arguments: argparse.Namespace) -> "Translator":
    """The translator that the arguments describe."""
    # NumPy's pool of threads would only slow the start: no matrix is multiplied there.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # TensorFlow sizes its pools once, when it starts. Each core takes a batch of its own, which
    # is faster than sharing every small product among the cores.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    if arguments.threads is not None and arguments.threads > 0:
        os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(arguments.threads))
    from tfnmt.runtime.translator import Translator

    return Translator(
        arguments.model, arguments.beam, threads=arguments.threads, batch_size=arguments.batch_size
    )
