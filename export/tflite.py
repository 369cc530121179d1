"""Writes one .tflite file that holds the whole search. docs/tflite.md describes the file."""

import gc
import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from export import flatbuffer
from export.int8 import quantize_weights
from export.metadata import metadata_of
from export.operator_versions import check_operator_versions
from export.patterns import PATTERNS_FILE, client_patterns
from export.rewrites import build_in_slot_writes, make_top_k_static
from export.text_signature.signature import TEXT_INPUT, translate_text, why_not_served
from tfnmt.errors import UserError
from tfnmt.layers.shapes import Size
from tfnmt.quiet import native_messages_hidden
from tfnmt.runtime.backends.tflite_model import (
    BEAM,
    GLOSSARY,
    GLOSSARY_MEMORY,
    GREEDY,
    MEMORY,
    TEXT,
    USUAL_BEAM,
    USUAL_GLOSSARY,
)
from tfnmt.runtime.export_metadata import METADATA_FILE
from tfnmt.runtime.trained import Trained
from tfnmt.search.beam import beam_search
from tfnmt.search.constraints import ConstrainedStepper, Terms
from tfnmt.search.shortlist import Shortlist
from tfnmt.search.stepper import Hypotheses, Stepper
from tfnmt.search.translate import stepper_for, translate_ids
from tfnmt.text.vocabulary import SOURCE_FILE, TARGET_FILE

_SOURCE_IDS = tf.TensorSpec([None, None], tf.int32, "source_ids")
_BEAM = tf.TensorSpec([1], tf.int32, "beam")
_N_BEST = tf.TensorSpec([1], tf.int32, "n_best")
_TERMS = tf.TensorSpec([None] * 4, tf.int32, "terms")
_MATCHES = tf.TensorSpec([None, None, 2, None], tf.int32, "matches")


def write_tflite(
    run: Trained, path: Path, *, int8: bool = True, shortlist: Shortlist | None = None
) -> None:
    """Writes several signatures over one copy of the weights.

    LiteRT runs a search faster when its beam is fixed, so the run's usual beam gets signatures
    beside the general ones.
    """
    model, options, vocabulary = run.load_model(), run.search, run.vocabulary
    metadata = metadata_of(model, run, int8=int8, shortlist=bool(shortlist))

    def with_beam(beam: int) -> Callable[..., Hypotheses]:
        return lambda source_ids: translate_ids(
            model, source_ids, options, beam=beam, shortlist=shortlist, drop_finished=False
        )

    def general(source_ids: tf.Tensor, beam: tf.Tensor, n_best: tf.Tensor) -> Hypotheses:
        stepper = stepper_for(model, source_ids, options, shortlist)
        return beam_search(stepper, options, beam[0], n_best[0], drop_finished=False)

    def constrained(
        source_ids: tf.Tensor, terms: tf.Tensor, beam: Size = options.beam, n_best: Size = 1
    ) -> Hypotheses:
        forced = Terms.of(terms, vocabulary.target)
        return translate_ids(
            model, source_ids, options, beam=beam, n_best=n_best, terms=forced, drop_finished=False
        )

    def matching(
        source_ids: tf.Tensor,
        beam: tf.Tensor,
        n_best: tf.Tensor,
        matches: tf.Tensor,
        terms: tf.Tensor | None = None,
    ) -> Hypotheses:
        if terms is None:
            stepper = Stepper(model, source_ids, options, matches=matches)
        else:
            forced = Terms.of(terms, vocabulary.target)
            stepper = ConstrainedStepper(model, source_ids, options, forced, matches)
        return beam_search(stepper, options, beam[0], n_best[0], drop_finished=False)

    signatures = {
        GREEDY: convert(with_beam(1), [_SOURCE_IDS], int8),
        BEAM: convert(general, [_SOURCE_IDS, _BEAM, _N_BEST], int8),
    }
    if options.beam > 1:
        signatures[USUAL_BEAM] = convert(with_beam(options.beam), [_SOURCE_IDS], int8)
    if metadata.takes_glossary:
        signatures[GLOSSARY] = convert(
            lambda source_ids, beam, n_best, terms: constrained(
                source_ids, terms, beam[0], n_best[0]
            ),
            [_SOURCE_IDS, _BEAM, _N_BEST, _TERMS],
            int8,
        )
        if options.beam > 1:
            signatures[USUAL_GLOSSARY] = convert(constrained, [_SOURCE_IDS, _TERMS], int8)
    if metadata.takes_matches:
        inputs = [_SOURCE_IDS, _BEAM, _N_BEST, _MATCHES]
        signatures[MEMORY] = convert(matching, inputs, int8)
        if metadata.takes_glossary:
            signatures[GLOSSARY_MEMORY] = convert(matching, [*inputs, _TERMS], int8)
    if not (obstacle := why_not_served(run)):
        # First, since a runtime that cannot resize an input may know only the first signature.
        usual = signatures[USUAL_BEAM if options.beam > 1 else GREEDY]
        signatures = {TEXT: convert_text(run, usual), **signatures}
    content = flatbuffer.pack(flatbuffer.join(signatures))

    files = vocabulary.files()
    if vocabulary.shared:
        del files[TARGET_FILE]
    files[METADATA_FILE] = metadata.to_json(
        source=SOURCE_FILE,
        target=SOURCE_FILE if vocabulary.shared else TARGET_FILE,
        takes_text=not obstacle,
        takes_no_text_because=obstacle,
        model_bytes=len(content),
        model_crc32=zlib.crc32(content),
    )
    patterns = client_patterns(run.profile, options)
    files[PATTERNS_FILE] = json.dumps(patterns, ensure_ascii=False).encode()
    path.write_bytes(content)
    # TFLite's own way to attach files: a ZIP archive after the model, which LiteRT ignores.
    with zipfile.ZipFile(path, "a") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def convert(
    function: Callable[..., Any], inputs: list[tf.TensorSpec], int8: bool
) -> flatbuffer.Signature:
    """`function` returns a named tuple. Refuses a graph that an old or plain runtime cannot run."""
    signature = _converted(function, inputs)
    _check_operators(signature.model)
    if not int8:
        return signature
    quantize_weights(signature.model)
    return signature._replace(model=flatbuffer.without_unused_constants(signature.model))


def convert_text(run: Trained, search: flatbuffer.Signature) -> flatbuffer.Signature:
    """The `text` signature, around a copy of a search that is converted already."""

    def stand_in(source_ids: tf.Tensor) -> tf.Tensor:
        (ids,) = tf.raw_ops.PyFuncStateless(input=[source_ids], token="search", Tout=[tf.int32])
        return tf.reshape(ids, [run.search.beam, -1])[0]

    signature = _converted(lambda text: translate_text(text, run, stand_in), [TEXT_INPUT])
    flatbuffer.inline(signature.model, b"PyFuncStateless", search.model)
    _check_operators(signature.model)
    return signature


def _converted(function: Callable[..., Any], inputs: list[tf.TensorSpec]) -> flatbuffer.Signature:
    traced = tf.function(function, autograph=False).get_concrete_function(*inputs)
    outputs = traced.structured_outputs._fields
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
    # Lets every op through, so that a missing one is named by us and not in a compiler's dump.
    converter.allow_custom_ops = True
    with native_messages_hidden():
        model = flatbuffer.unpack(converter.convert())
    build_in_slot_writes(model)
    make_top_k_static(model)
    # The converter leaves several copies of the weights in reference cycles.
    del converter, traced
    gc.collect()
    return flatbuffer.Signature(model, [spec.name for spec in inputs], outputs)


def _check_operators(model: schema.ModelT) -> None:
    if foreign := flatbuffer.foreign_operators(model):
        raise UserError(
            f"the model uses ops that LiteRT does not have built in: {', '.join(foreign)}"
        )
    check_operator_versions(model)
