"""Text in, text out, in one graph. A run translates through it, and a SavedModel is it.

B is the lines, P the sentences' chunks and N the translations asked for.
`tfnmt.runtime.python.engine` follows the same rules in Python.
"""

import contextlib

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.shapes import Size
from tfnmt.models.interface import TranslationModel
from tfnmt.runtime.graph import checks, strings
from tfnmt.runtime.graph import segments as graph_segments
from tfnmt.runtime.graph.attempts import GraphAttempts
from tfnmt.runtime.graph.chunks import Chunks, GraphChunker
from tfnmt.runtime.graph.engine import (
    BEST_SIGNATURE,
    GLOSSARY_MEMORY_SIGNATURE,
    GLOSSARY_SIGNATURE,
    MEMORY_SIGNATURE,
    N_BEST_SIGNATURE,
)
from tfnmt.runtime.graph.matches import MALFORMED_MATCHES, are_malformed, match_ids
from tfnmt.runtime.graph.search import search_in_batches
from tfnmt.runtime.graph.segments import Candidates
from tfnmt.runtime.graph.terms import OVERSIZED_ENTRY, read_glossaries
from tfnmt.runtime.trained import Trained
from tfnmt.runtime.translation import COPIED_SCORE, LOWEST_SCORE, NO_SCORE
from tfnmt.search.constraints import Terms
from tfnmt.search.options import SearchOptions
from tfnmt.search.shortlist import Shortlist
from tfnmt.search.stepper import Hypotheses
from tfnmt.search.translate import takes_glossary, translate_ids
from tfnmt.text.languages import choose_language
from tfnmt.text.rules.cutting import Cutter
from tfnmt.text.rules.line_rules import LineRules

_TYPES = {"beam": tf.int32, "n_best": tf.int32}  # The other inputs are text.

Outputs = dict[str, tf.Tensor]


class TextGraph:
    """Splits, tokenises, searches and rejoins. Each signature is traced on first use.

    Every input is [B]. The best signature gives `translation` and `score` of [B], with the beam of
    `options` fixed in the graph. The others take `beam` and `n_best` and give [B, N], where N is
    the largest `n_best`; a slot without a translation holds "" and NO_SCORE. All give `error`
    of [B], which is "" unless that text was refused.
    """

    def __init__(
        self,
        model: TranslationModel,
        trained: Trained,
        options: SearchOptions | None = None,
        shortlist: Shortlist | None = None,
    ) -> None:
        """`model` is that of `trained`, and `options` replace its search settings."""
        self.model, self.trained, self.shortlist = model, trained, shortlist
        self.vocabulary = vocabulary = trained.vocabulary
        self.options = options or trained.search
        self._rules = LineRules(trained.profile)
        self._cutter = Cutter(vocabulary.source, trained.max_source_length)
        text = ["text", "to"] if vocabulary.is_multilingual else ["text"]
        self.inputs = {BEST_SIGNATURE: text, N_BEST_SIGNATURE: [*text, "beam", "n_best"]}
        if takes_glossary(model, vocabulary.target):
            self.inputs[GLOSSARY_SIGNATURE] = [*text, "glossary", "beam", "n_best"]
        if model.reads_matches:
            self.inputs[MEMORY_SIGNATURE] = [*self.inputs[N_BEST_SIGNATURE], "matches"]
            if with_terms := self.inputs.get(GLOSSARY_SIGNATURE):
                self.inputs[GLOSSARY_MEMORY_SIGNATURE] = [*with_terms, "matches"]
        self._function = tf.function(self._translate, autograph=False)

    def signature(self, name: str) -> tf.types.experimental.ConcreteFunction:
        specs = {n: tf.TensorSpec([None], _TYPES.get(n, tf.string), n) for n in self.inputs[name]}
        return self._function.get_concrete_function(**specs)

    def _translate(self, **inputs: tf.Tensor) -> Outputs:
        inputs = checks.with_equal_sizes(inputs)
        text = strings.valid_utf8(inputs["text"])
        faults, to, table = checks.faults_in(text, inputs), tf.zeros_like(text, tf.int32), None
        if "to" in inputs:
            known = ", ".join(self.vocabulary.languages)
            to, is_unknown = self._languages(inputs["to"])
            faults[f"unknown language in `to`; this model knows {known}"] = is_unknown
        if "glossary" in inputs:
            table, faults[OVERSIZED_ENTRY] = read_glossaries(inputs["glossary"])
        if "matches" in inputs:
            inputs["matches"] = strings.valid_utf8(inputs["matches"])
            faults[MALFORMED_MATCHES] = are_malformed(inputs["matches"])
        errors = checks.unless_all_are_refused(checks.first_errors(faults))
        is_refused = errors != ""
        text = tf.where(is_refused, "", text)
        for name in ("beam", "n_best") if "beam" in inputs else ():
            inputs[name] = tf.where(is_refused, 1, inputs[name])
        width = tf.maximum(tf.reduce_max(inputs["n_best"]), 1) if "beam" in inputs else 1
        maker = GraphChunker(self.vocabulary, self.options, self._cutter)
        matches = None
        if "matches" in inputs:
            rows, with_slots = (
                tf.where(is_refused, "", inputs["matches"]),
                self.options.protect_placeholders,
            )
            matches = match_ids(rows, to, maker, self._rules, with_slots)

        def translate_texts(texts: tf.Tensor, lines: tf.Tensor) -> Candidates:
            chunks, settings = maker.chunks(texts, lines, to, table), self.options.beam
            if "beam" in inputs:
                settings = tf.stack([inputs["beam"], inputs["n_best"]], 1)
                settings = tf.gather(settings, tf.gather(lines, chunks.sentence))

            def matches_of(sentences: tf.Tensor) -> tf.RaggedTensor:
                return tf.gather(matches, tf.gather(lines, sentences))

            found = search_in_batches(
                chunks,
                settings,
                width,
                self._search,
                maker.target,
                None if matches is None else matches_of,
            )
            copies = maker.source.decode(chunks.own_ids.to_tensor()[:, None])
            return _candidates(chunks, *found, copies).joined(chunks.sentence, tf.size(texts), " ")

        segments = graph_segments.split_lines(text, self._rules, self.options, table)
        attempts = GraphAttempts(translate_texts, self._rules, self.options, width)
        found = attempts.translate(segments, self._is_dotless(tf.gather(to, segments.line)))
        texts, scores = graph_segments.joined_lines(segments, found, tf.size(text))
        outputs = {"translation": texts, "score": tf.where(is_refused[:, None], NO_SCORE, scores)}
        if "beam" not in inputs:
            outputs = {name: x[:, 0] for name, x in outputs.items()}
        return outputs | {"error": errors}

    def _is_dotless(self, to: tf.Tensor) -> tf.Tensor:
        return tf.gather(list(map(self._rules.is_dotless, self.vocabulary.languages or [None])), to)

    def _search(
        self,
        source_ids: tf.Tensor,
        beam: Size,
        n_best: Size,
        terms: tf.Tensor | None,
        matches: tf.Tensor | None,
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
            matches=matches,
        )

    def _languages(self, to: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each line's language by number, and whether `choose_language` would refuse its code."""
        languages, numbers = self.vocabulary.languages, {}
        for code in (*languages, *(language.partition("-")[0] for language in languages)):
            with contextlib.suppress(UserError):  # It stands for several.
                numbers[code] = languages.index(choose_language(code, languages))
        codes = tf.strings.regex_replace(tf.strings.lower(tf.strings.strip(to)), "_", "-")
        found = strings.look_up(tf.constant(list(numbers)), codes)
        broader = tf.strings.regex_replace(codes, "-.*", "")
        found = tf.where(found < 0, strings.look_up(tf.constant(languages), broader), found)
        return tf.gather(list(numbers.values()), tf.maximum(found, 0)), found < 0


def _candidates(
    chunks: Chunks, texts: tf.Tensor, scores: tf.Tensor, copies: tf.Tensor
) -> Candidates:
    """[P, N]. The best stands in for any that is missing, and the source [P, 1] for the best."""
    present = scores >= LOWEST_SCORE
    texts = tf.where(present, texts, tf.where(present[:, :1], texts[:, :1], copies))
    scores = tf.where(present, scores, tf.where(present[:, :1], scores[:, :1], COPIED_SCORE))
    ones = tf.ones_like(chunks.sentence)
    has_terms = ones < 0 if chunks.terms is None else chunks.terms.row_lengths() > 0
    return Candidates(texts, scores, ones, has_terms)
