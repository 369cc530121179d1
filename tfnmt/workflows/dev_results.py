"""How a run's chosen weights do on its dev set."""

import functools
from typing import TYPE_CHECKING, NamedTuple

from tfnmt.data.dev_set import DevPair, shuffled, translate_sources
from tfnmt.quiet import start_tensorflow
from tfnmt.runs.checkpoints import assign
from tfnmt.runs.run import Run
from tfnmt.text.rules.checks import Thresholds

if TYPE_CHECKING:
    from tfnmt.evaluation.metrics import Scores

_SCORED_SENTENCES = 2000


class DevResults(NamedTuple):
    scores: dict[str | None, "Scores"]  # by target language
    translations: list[tuple[DevPair, str]]
    thresholds: Thresholds  # for the checks


@functools.lru_cache(maxsize=1)  # A job stores the thresholds, and its command prints the rest.
def dev_results(run: Run) -> DevResults:
    from tfnmt.evaluation.metrics import corpus_scores
    from tfnmt.runtime.translator import Translator

    pairs = shuffled(run.dev_pairs())[:_SCORED_SENTENCES]
    reviews = translate_sources(Translator(run.folder).review, pairs)
    results = [(pair, review.text) for pair, review in zip(pairs, reviews, strict=True)]
    scores = {}
    for language in dict.fromkeys(pair.language for pair in pairs):
        own = [(text, pair.reference) for pair, text in results if pair.language == language]
        translations, references = zip(*own, strict=True)
        scores[language] = corpus_scores(translations, [references])
    thresholds = Thresholds.of_dev_set([p[:2] for p in pairs], reviews)
    return DevResults(scores, results, thresholds)


def language_model_result(run: Run) -> str:
    """Its perplexity, in words."""
    start_tensorflow()
    from tfnmt.config.recipe import Recipe
    from tfnmt.training.dev_scores import dev_scorer

    model = Recipe({}, run.bindings).build_model(run.vocabulary)
    assign(model.named_weights(), run.weights(), run.folder)
    (score,) = dev_scorer(run, model, None).scores([_SCORED_SENTENCES])
    return score.words
