"""What follows training: the dev scores, the exports, and the command to go on with."""

import gc
import shlex
import shutil
import sys
from typing import TYPE_CHECKING

from tfnmt.data.dev_set import shuffled, translate_sources
from tfnmt.runs.run import Run

if TYPE_CHECKING:
    from tfnmt.config.recipe import Recipe

EXPORTS = {"savedmodel": "saved_model", "tflite": "model.tflite"}
_SCORED_SENTENCES = 2000
_SHOWN_SENTENCES = 3


def finish(run: Run, recipe: "Recipe", export: bool) -> None:
    if recipe.objective.is_monolingual:
        _finish_language_model(run, recipe)
        return
    _evaluate(run)
    for form, name in EXPORTS.items() if export else ():
        from tfnmt.commands.export import export_run

        gc.collect()  # A model is freed only by this, and the paper-sized ones take gigabytes.
        options = recipe.export
        export_run(run, form, run.folder / name, int8=options.int8, shortlist=options.shortlist)
    source, _, language = run.dev_pairs()[0]
    # After `make demo`, the environment is not active.
    command = ["tfnmt"] if shutil.which("tfnmt") else [sys.executable, "-m", "tfnmt"]
    command += ["translate", str(run.folder / EXPORTS["tflite"] if export else run.folder)]
    command += ["--to", language] if language else []
    print(f"\nTranslate with:\n  echo {shlex.quote(source)} | {shlex.join(command)}")


def _evaluate(run: Run) -> None:
    from tfnmt.evaluation.metrics import corpus_scores
    from tfnmt.runtime.translator import Translator

    pairs = shuffled(run.dev_pairs())[:_SCORED_SENTENCES]
    results = list(
        zip(pairs, translate_sources(Translator(run.folder).translate, pairs), strict=True)
    )
    for language in dict.fromkeys(pair.language for pair in pairs):
        own = [(text, pair.reference) for pair, text in results if pair.language == language]
        translations, references = zip(*own, strict=True)
        scores = corpus_scores(translations, [references])
        print(
            f"Dev BLEU {scores.bleu:.2f}, chrF {scores.chrf:.2f} ({len(own):,} sentences"
            f"{f' into {language}' if language else ''}, beam {run.search.beam})"
        )
    for (source, reference, _), text in results[:_SHOWN_SENTENCES]:
        print(f"\n  source       {source}\n  translation  {text}\n  reference    {reference}")
    sys.stdout.flush()


def _finish_language_model(run: Run, recipe: "Recipe") -> None:
    from tfnmt.runs.checkpoints import assign
    from tfnmt.training.dev_scores import dev_scorer

    model = recipe.build_model(run.vocabulary)
    assign(model.named_weights(), run.weights(), run.folder)
    (score,) = dev_scorer(run, model, None).scores([_SCORED_SENTENCES])
    print(f"Dev {score.words} (for each piece)")
    print(f"\nGive it to a translator's training with:\n  --elmo {shlex.quote(str(run.folder))}")
