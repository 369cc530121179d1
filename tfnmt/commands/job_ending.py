"""What `train` and `distill` print: the dev scores, and the command to go on with."""

import contextlib
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator

from tfnmt.runs.run import Run
from tfnmt.workflows.dev_results import dev_results, language_model_result
from tfnmt.workflows.exporting import EXPORTS

_SHOWN_SENTENCES = 3


@contextlib.contextmanager
def printing_results(export: bool) -> Iterator[Callable[[Run], None]]:
    """Yields a job's `on_trained`. The scores come at once, since exporting takes a while."""
    advice = []

    def on_trained(run: Run) -> None:
        if "Elmo" in run.bindings:
            print(f"Dev {language_model_result(run)} (for each piece)")
            folder = shlex.quote(str(run.folder))
            advice.append(f"Give it to a translator's training with:\n  --elmo {folder}")
        else:
            _print_dev_results(run)
            advice.append(f"Translate with:\n  {_translate_command(run, export)}")

    yield on_trained
    if advice:  # Only a cluster's chief has any.
        print("", *advice, sep="\n")


def _print_dev_results(run: Run) -> None:
    results = dev_results(run)
    for language, scores in results.scores.items():
        count = sum(pair.language == language for pair, _ in results.translations)
        print(
            f"Dev BLEU {scores.bleu:.2f}, chrF {scores.chrf:.2f} ({count:,} sentences"
            f"{f' into {language}' if language else ''}, beam {run.search.beam})"
        )
    for (source, reference, _), text in results.translations[:_SHOWN_SENTENCES]:
        print(f"\n  source       {source}\n  translation  {text}\n  reference    {reference}")
    sys.stdout.flush()


def _translate_command(run: Run, export: bool) -> str:
    source, _, language = run.dev_pairs()[0]
    # After `make demo`, the environment is not active.
    command = ["tfnmt"] if shutil.which("tfnmt") else [sys.executable, "-m", "tfnmt"]
    command += ["translate", str(run.folder / EXPORTS["tflite"] if export else run.folder)]
    command += ["--to", language] if language else []
    return f"echo {shlex.quote(source)} | {shlex.join(command)}"
