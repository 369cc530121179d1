"""Text in, text out, in one graph. A run translates through it, and a SavedModel is it.

B is the lines, G their segments, P the sentences' parts and N the translations asked for.
`tfnmt.runtime.piece_engine` follows the same rules in Python.
"""

import contextlib

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.shapes import Size
from tfnmt.models.interface import TranslationModel
from tfnmt.runtime import graph_segments, graph_text
from tfnmt.runtime.graph_engine import BEST_SIGNATURE, GLOSSARY_SIGNATURE, N_BEST_SIGNATURE
from tfnmt.runtime.graph_parts import GraphPartMaker, Parts
from tfnmt.runtime.graph_search import search_in_batches
from tfnmt.runtime.segments import cleaning
from tfnmt.runtime.translation import COPIED_SCORE, LOWEST_SCORE, NO_SCORE
from tfnmt.search.constraints import Terms
from tfnmt.search.options import MAX_BEAM, SearchOptions
from tfnmt.search.shortlist import Shortlist
from tfnmt.search.stepper import Hypotheses
from tfnmt.search.translate import takes_glossary, translate_ids
from tfnmt.text.cutting import Cutter
from tfnmt.text.lines import MAX_LINE_CHARACTERS
from tfnmt.text.vocabulary import Vocabulary

_TYPES = {"beam": tf.int32, "n_best": tf.int32}  # The other inputs are text.

Outputs = dict[str, tf.Tensor]


class TextGraph:
    """Splits, tokenises, searches and rejoins. Each signature is traced on first use.

    Every input is [B]. The best signature gives `translation` and `score` of [B], with the beam of
    `options` fixed in the graph. The others take `beam` and `n_best` and give [B, N], where N is
    the largest `n_best`; a slot without a translation holds "" and NO_SCORE.
    """

    def __init__(
        self,
        model: TranslationModel,
        vocabulary: Vocabulary,
        options: SearchOptions,
        max_source_length: int,
        shortlist: Shortlist | None = None,
    ) -> None:
        self.model = model
        self.vocabulary = vocabulary
        self.options = options
        self.max_source_length = max_source_length
        self.shortlist = shortlist
        self._cutter = Cutter(vocabulary.source, max_source_length)
        text = ["text", "to"] if vocabulary.is_multilingual else ["text"]
        self.inputs = {BEST_SIGNATURE: text, N_BEST_SIGNATURE: [*text, "beam", "n_best"]}
        if takes_glossary(model, vocabulary.target):
            self.inputs[GLOSSARY_SIGNATURE] = [*text, "glossary", "beam", "n_best"]
        self._function = tf.function(self._translate, autograph=False)

    def signature(self, name: str) -> tf.types.experimental.ConcreteFunction:
        specs = {n: tf.TensorSpec([None], _TYPES.get(n, tf.string), n) for n in self.inputs[name]}
        return self._function.get_concrete_function(**specs)

    def _translate(self, **inputs: tf.Tensor) -> Outputs:
        text = _checked_text(inputs)
        segments = graph_segments.split_lines(text, cleaning(self.vocabulary.source), self.options)
        chosen = tf.cast(tf.where(segments.is_sentence)[:, 0], tf.int32)
        maker = GraphPartMaker(self.vocabulary, self.options, self._cutter)
        parts = maker.parts(
            tf.gather(segments.text, chosen),
            tf.gather(segments.line, chosen),
            self._tags(inputs["to"]) if "to" in inputs else None,
            inputs.get("glossary"),
        )
        segment_of_part = tf.gather(chosen, parts.sentence)
        line_of_part = tf.gather(segments.line, segment_of_part)
        settings, width = self.options.beam, 1
        if "beam" in inputs:
            settings = tf.gather(tf.stack([inputs["beam"], inputs["n_best"]], 1), line_of_part)
            width = tf.maximum(tf.reduce_max(inputs["n_best"]), 1)
        texts, scores = search_in_batches(parts, settings, width, self._search, maker.target)

        copied = (scores[:, :1] < LOWEST_SCORE) & (tf.range(width) == 0)
        texts = tf.where(copied, maker.source.decode(parts.own_ids.to_tensor()[:, None]), texts)
        scores = tf.where(copied, COPIED_SCORE, scores)
        outputs = _rejoin(segments, parts, segment_of_part, texts, scores, tf.size(text))
        return outputs if "beam" in inputs else {name: x[:, 0] for name, x in outputs.items()}

    def _search(
        self, source_ids: tf.Tensor, beam: Size, n_best: Size, terms: tf.Tensor | None
    ) -> Hypotheses:
        forced = None
        if terms is not None and self.options.force_terms:
            forced = Terms.of(terms, self.vocabulary.target)
        return translate_ids(
            self.model,
            source_ids,
            self.options,
            beam=beam,
            n_best=n_best,
            shortlist=self.shortlist,
            terms=forced,
        )

    def _tags(self, to: tf.Tensor) -> tf.Tensor:
        """Each line's language marker, for the codes that `choose_language` takes."""
        languages, markers = self.vocabulary.languages, {}
        for code in (*languages, *(language.partition("-")[0] for language in languages)):
            with contextlib.suppress(UserError):  # It stands for several.
                (markers[code],) = self.vocabulary.language_ids(code)
        codes = tf.strings.regex_replace(tf.strings.lower(tf.strings.strip(to)), "_", "-")
        found = graph_text.look_up(tf.constant(list(markers)), codes)
        broader = tf.strings.regex_replace(codes, "-.*", "")
        found = tf.where(found < 0, graph_text.look_up(tf.constant(languages), broader), found)
        message = f"unknown language in `to`; this model knows {', '.join(languages)}"
        return tf.gather(list(markers.values()), graph_text.require(found >= 0, message, found))


def _checked_text(inputs: dict[str, tf.Tensor]) -> tf.Tensor:
    """Replaces `inputs` by tensors that wait for their checks."""
    one_each = [tf.size(value) == tf.size(inputs["text"]) for value in inputs.values()]
    for name, value in inputs.items():
        inputs[name] = graph_text.require(
            one_each, "each input needs one value for each text", value
        )
    if "beam" in inputs:
        beam, n_best = inputs["beam"], inputs["n_best"]
        in_range = (n_best >= 1) & (n_best <= beam) & (beam <= MAX_BEAM)
        message = f"1 <= n_best <= beam <= {MAX_BEAM} must hold"
        inputs["n_best"] = graph_text.require(in_range, message, n_best)
    text = graph_text.valid_utf8(inputs["text"])
    short = tf.strings.length(text, unit="UTF8_CHAR") <= MAX_LINE_CHARACTERS
    return graph_text.require(
        short, f"a text holds more than {MAX_LINE_CHARACTERS:,} characters", text
    )


def _rejoin(
    segments: graph_segments.Segments,
    parts: Parts,
    segment_of_part: tf.Tensor,
    texts: tf.Tensor,
    scores: tf.Tensor,
    line_count: tf.Tensor,
) -> Outputs:
    """[P, N] to [B, N]. A part with no n-th translation lends its best; scores are averaged."""
    present = scores >= LOWEST_SCORE
    texts = tf.where(present, texts, texts[:, :1])
    scores = tf.where(present, scores, scores[:, :1])
    count, line_of_part = tf.size(segments.text), tf.gather(segments.line, segment_of_part)
    sentences = tf.strings.unsorted_segment_join(texts, segment_of_part, count, separator=" ")
    terms = tf.zeros_like(segment_of_part) if parts.terms is None else parts.terms.row_lengths()
    has_terms = tf.math.unsorted_segment_sum(terms, segment_of_part, count) > 0
    lines = graph_segments.joined(segments, graph_text.normalize(sentences), has_terms, line_count)
    mean = tf.math.unsorted_segment_mean(scores, line_of_part, line_count)
    kept = tf.math.unsorted_segment_sum(tf.cast(present, tf.int32), line_of_part, line_count) > 0
    kept |= tf.range(tf.shape(texts)[1]) == 0  # A line with nothing to translate scores 0.
    return {"translation": tf.where(kept, lines, ""), "score": tf.where(kept, mean, NO_SCORE)}
