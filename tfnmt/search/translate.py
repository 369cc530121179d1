"""The search's entry point: source ids in, hypotheses out."""

import tensorflow as tf

from tfnmt.layers.shapes import Size
from tfnmt.models.interface import TranslationModel, TwoWayModel
from tfnmt.search.beam import beam_search
from tfnmt.search.constraints import ConstrainedStepper, Terms
from tfnmt.search.greedy import greedy_search
from tfnmt.search.options import SearchOptions
from tfnmt.search.shortlist import Shortlist
from tfnmt.search.stepper import Hypotheses, Stepper
from tfnmt.search.two_way import TwoWayStepper
from tfnmt.text.tokenizers.tokenizer import Tokenizer


def translate_ids(
    model: TranslationModel,
    source_ids: tf.Tensor,
    options: SearchOptions,
    *,
    beam: Size | None = None,
    n_best: Size = 1,
    shortlist: Shortlist | None = None,
    terms: Terms | None = None,
    matches: tf.Tensor | None = None,
    drop_finished: bool = True,
) -> Hypotheses:
    """Translates `source_ids` [B, S], each sentence closed by END and padded with PAD.

    `beam` overrides the options' own, and a beam of 1 is greedy. `n_best` is at most the beam.
    `matches` [B, M, 2, L] are a translation memory's, whose pieces a shortlist need not hold.
    """
    beam = options.beam if beam is None else beam
    if terms is not None:
        forcing = ConstrainedStepper(model, source_ids, options, terms, matches)
        return beam_search(forcing, options, beam, n_best, drop_finished)
    if matches is None:
        stepper = stepper_for(model, source_ids, options, shortlist)
    else:
        stepper = Stepper(model, source_ids, options, matches=matches)
    if not isinstance(beam, int):
        return tf.cond(
            beam > 1,
            lambda: beam_search(stepper, options, beam, n_best, drop_finished),
            lambda: greedy_search(stepper, options, drop_finished),
        )
    if beam == 1:
        return greedy_search(stepper, options, drop_finished)
    return beam_search(stepper, options, beam, n_best, drop_finished)


def stepper_for(
    model: TranslationModel,
    source_ids: tf.Tensor,
    options: SearchOptions,
    shortlist: Shortlist | None,
) -> Stepper:
    if isinstance(model, TwoWayModel) and model.two_way:
        return TwoWayStepper(model, source_ids, options, shortlist)
    return Stepper(model, source_ids, options, shortlist)


def takes_glossary(model: TranslationModel, target: Tokenizer) -> bool:
    """A term can be forced into one decoder's text, if the vocabulary can spell it."""
    return target.is_lossless and not model.two_way
