"""Writes one .tflite file that holds the whole search. docs/tflite.md describes the file."""

import dataclasses
import gc
import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import tensorflow as tf

from export import flatbuffer
from export.int8 import quantize_weights
from export.rewrites import build_in_slot_writes, make_top_k_static
from tfnmt.errors import UserError
from tfnmt.models.interface import TranslationModel
from tfnmt.quiet import native_messages_hidden
from tfnmt.runtime.tflite_model import BEAM, FORMAT_VERSION, GREEDY, MANIFEST, USUAL_BEAM
from tfnmt.search.beam import beam_search
from tfnmt.search.greedy import greedy_search
from tfnmt.search.options import SearchOptions
from tfnmt.search.shortlist import Shortlist
from tfnmt.search.stepper import Hypotheses, Stepper
from tfnmt.text.vocabulary import Vocabulary

_SOURCE_IDS = tf.TensorSpec([None, None], tf.int32, "source_ids")
_BEAM = tf.TensorSpec([1], tf.int32, "beam")
_N_BEST = tf.TensorSpec([1], tf.int32, "n_best")


class Exportable(Protocol):
    """What the export needs of a run."""

    @property
    def vocabulary(self) -> Vocabulary: ...
    @property
    def search(self) -> SearchOptions: ...
    @property
    def max_source_length(self) -> int: ...
    def load_model(self) -> TranslationModel: ...


def write_tflite(
    run: Exportable, path: Path, *, int8: bool = True, shortlist: Shortlist | None = None
) -> None:
    """Writes three signatures over one copy of the weights.

    LiteRT runs a search faster when its beam is fixed, so the run's usual beam gets a signature
    beside the general one.
    """
    model, options = run.load_model(), run.search

    def greedy(source_ids: tf.Tensor) -> Hypotheses:
        return greedy_search(Stepper(model, source_ids, options, shortlist), options, False)

    def usual(source_ids: tf.Tensor) -> Hypotheses:
        return beam_search(
            Stepper(model, source_ids, options, shortlist), options, options.beam, 1, False
        )

    def general(source_ids: tf.Tensor, beam: tf.Tensor, n_best: tf.Tensor) -> Hypotheses:
        stepper = Stepper(model, source_ids, options, shortlist)
        return beam_search(stepper, options, beam[0], n_best[0], False)

    parts = {
        GREEDY: convert(greedy, [_SOURCE_IDS], int8),
        BEAM: convert(general, [_SOURCE_IDS, _BEAM, _N_BEST], int8),
    }
    if options.beam > 1:
        parts[USUAL_BEAM] = convert(usual, [_SOURCE_IDS], int8)
    content = flatbuffer.pack(flatbuffer.join(parts))

    vocabulary = run.vocabulary
    target_name = "source.model" if vocabulary.shared else "target.model"
    manifest = {
        "format_version": FORMAT_VERSION,
        "architecture": type(model).__name__,
        "weights": "int8" if int8 else "float32",
        "shortlist": shortlist is not None,
        "source": "source.model",
        "target": target_name,
        "max_source_length": run.max_source_length,
        "search": dataclasses.asdict(options),
        "model_bytes": len(content),
        "model_crc32": zlib.crc32(content),
    }
    files = {
        MANIFEST: json.dumps(manifest, indent=2).encode(),
        "source.model": vocabulary.source.model,
        target_name: vocabulary.target.model,
    }
    path.write_bytes(content)
    # TFLite's own way to attach files: a ZIP archive after the model, which LiteRT ignores.
    with zipfile.ZipFile(path, "a") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def convert(
    search: Callable[..., Hypotheses], inputs: list[tf.TensorSpec], int8: bool
) -> flatbuffer.Part:
    """Refuses a graph with an op that plain LiteRT lacks."""
    traced = tf.function(search, autograph=False).get_concrete_function(*inputs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
    # Lets every op through, so that a missing one is named below and not in a compiler's dump.
    converter.allow_custom_ops = True
    with native_messages_hidden():
        model = flatbuffer.unpack(converter.convert())
    build_in_slot_writes(model)
    make_top_k_static(model)
    # The converter leaves several copies of the weights in reference cycles.
    del converter, traced
    gc.collect()
    if foreign := flatbuffer.foreign_operators(model):
        raise UserError(
            f"the model uses ops that LiteRT does not have built in: {', '.join(foreign)}"
        )
    if int8:
        quantize_weights(model)
        model = flatbuffer.without_unused_constants(model)
    return flatbuffer.Part(model, [spec.name for spec in inputs], Hypotheses._fields)
