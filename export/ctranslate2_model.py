"""Writes a plain Transformer as a CTranslate2 model, and translates with one.

Beside CTranslate2's own files, the folder holds the two SentencePiece models and tfnmt.json.
"""

import dataclasses
import itertools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfnmt.errors import UserError
from tfnmt.formats import check_version
from tfnmt.search.options import SearchOptions
from tfnmt.text.normalize import is_blank
from tfnmt.text.rules.cutting import Cutter
from tfnmt.text.special_ids import END, PAD, START, UNKNOWN
from tfnmt.text.tokenizers.tokenizer import Tokenizer
from tfnmt.text.tokenizers.wordpieces import Wordpieces
from tfnmt.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from tfnmt.layers.layer_norm import LayerNorm
    from tfnmt.layers.linear import Linear
    from tfnmt.models.transformer import Transformer
    from tfnmt.runtime.trained import Trained

FORMAT_VERSION = 1
METADATA = "tfnmt.json"
# CTranslate2 reads up to this many source pieces by default, and fails past its position table.
_LEAST_POSITIONS = 1024
_BATCH_SENTENCES = 64
_ACTIVATIONS = {"relu": "RELU", "swish": "SWISH", "gelu": "GELU", "gelu_tanh": "GELUTanh"}


def write_ctranslate2(run: "Trained", folder: Path, *, int8: bool) -> None:
    """Fills `folder` with the run's chosen weights, as int8 or float32."""
    model = run.load_model()
    from tfnmt.models.transformer import Transformer

    if not isinstance(model, Transformer):
        raise UserError(
            f"CTranslate2 runs only the plain Transformer, and this is a "
            f"{type(model).__name__}; export it as tflite or savedmodel"
        )
    sides = run.vocabulary.source, run.vocabulary.target
    has_tags = run.vocabulary.is_multilingual or run.vocabulary.prefixes
    has_pieces = all(isinstance(side, Wordpieces) for side in sides)
    if model.embeddings.source_part or has_tags or not has_pieces:
        raise UserError(
            "CTranslate2 has no source embedding parts, language tags or word vocabularies; "
            "export this run as tflite or savedmodel"
        )
    settings = model.settings
    if settings.head_width or settings.gated or settings.rms_norm or model.encoder_positions:
        raise UserError(
            "this format is not written for head_width, gated, rms_norm or position_buckets; "
            "export this run as tflite or savedmodel"
        )
    positions = max(_LEAST_POSITIONS, _length_cap(run.max_source_length, run.search))
    spec = _spec_of(model, max(positions, run.max_source_length + 1))
    _describe_vocabulary(spec, run.vocabulary)
    spec.validate()
    spec.optimize("int8" if int8 else None)
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))
    run.vocabulary.save(folder)
    metadata = {
        "format_version": FORMAT_VERSION,
        "search": dataclasses.asdict(run.search),
        "max_source_length": run.max_source_length,
    }
    (folder / METADATA).write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")


def translate_with_ctranslate2(folder: Path, lines: list[str], beam: int) -> list[str]:
    """One line for each, under the run's cuts and length caps. Only beam 1 searches as we do."""
    import ctranslate2

    metadata = json.loads((folder / METADATA).read_bytes())
    check_version(metadata.get("format_version"), FORMAT_VERSION, f"the export {folder}")
    options = SearchOptions(**metadata["search"])
    vocabulary = Vocabulary.load(folder)
    source, target = _pieces(vocabulary.source), _pieces(vocabulary.target)
    target_ids = {piece: number for number, piece in enumerate(target)}
    cutter = Cutter(vocabulary.source, metadata["max_source_length"])
    chunks_by_line = [
        [] if is_blank(line) else list(map(tuple, cutter.cut(vocabulary.source.encode(line))))
        for line in lines
    ]
    engine = ctranslate2.Translator(str(folder))
    translated: dict[tuple[int, ...], str] = {}
    # A call has one length cap, so it takes sources of one length.
    distinct = sorted(set(itertools.chain.from_iterable(chunks_by_line)), key=lambda p: (len(p), p))
    for length, group in itertools.groupby(distinct, key=len):
        chunks = list(group)
        results = engine.translate_batch(
            [[source[number] for number in chunk] for chunk in chunks],
            max_batch_size=_BATCH_SENTENCES,
            beam_size=beam,
            length_penalty=options.length_penalty,
            max_input_length=0,
            max_decoding_length=_length_cap(length, options),
            suppress_sequences=[[target[number]] for number in (PAD, START)],
            disable_unk=True,
        )
        for chunk, result in zip(chunks, results, strict=True):
            text = vocabulary.target.decode(target_ids[piece] for piece in result.hypotheses[0])
            # As in our own runtime, a chunk with a blank translation is copied.
            translated[chunk] = vocabulary.source.decode(chunk) if is_blank(text) else text
    return [" ".join(translated[chunk] for chunk in chunks) for chunks in chunks_by_line]


def _length_cap(source_pieces: int, options: SearchOptions) -> int:
    """As `tfnmt.search.scoring.length_caps`, for a source without its END."""
    scaled = np.float32(source_pieces + 1) * np.float32(options.cap_ratio)  # rounded as there
    return max(int(scaled) + options.length_margin, 1)


def _pieces(wordpieces: Tokenizer) -> list[str]:
    return [wordpieces.piece(number) for number in range(wordpieces.size)]


def _describe_vocabulary(spec: Any, vocabulary: Vocabulary) -> None:
    spec.register_source_vocabulary(_pieces(vocabulary.source))
    spec.register_target_vocabulary(_pieces(vocabulary.target))
    config, piece = spec.config, vocabulary.target.piece
    config.unk_token, config.eos_token = piece(UNKNOWN), piece(END)
    config.bos_token = config.decoder_start_token = piece(START)
    config.add_source_eos = True


def _spec_of(model: "Transformer", positions: int) -> Any:
    from ctranslate2.specs import Activation, TransformerSpec

    from tfnmt.layers.transformer.positions import position_encoding

    settings, embeddings = model.settings, model.embeddings
    spec = TransformerSpec.from_config(
        (len(model.encoder), len(model.decoder)),
        settings.heads,
        pre_norm=settings.pre_norm,
        activation=Activation[_ACTIVATIONS[settings.activation]],
    )
    spec.config.layer_norm_epsilon = settings.norm_epsilon
    # Both sides scale look-ups by the root of the width. CTranslate2's own sinusoids differ.
    spec.encoder.embeddings[0].weight = embeddings.source_table.numpy()
    spec.decoder.embeddings.weight = embeddings.target.numpy()
    spec.decoder.projection.weight = embeddings.output_table.numpy()
    if model.output_bias is not None:
        spec.decoder.projection.bias = model.output_bias.numpy()
    encodings = position_encoding(np.arange(positions), settings.width).numpy()
    for side, blocks, last_norm in (
        (spec.encoder, model.encoder, model.encoder_norm),
        (spec.decoder, model.decoder, model.decoder_norm),
    ):
        side.position_encodings.encodings = encodings
        if last_norm is not None:
            _set_norm(side.layer_norm, last_norm)
        for layer, block in zip(side.layer, blocks, strict=True):
            own = block.self_attention
            _set_linear(layer.self_attention.linear[0], own.query, own.key, own.value)
            _set_linear(layer.self_attention.linear[1], own.merge)
            _set_norm(layer.self_attention.layer_norm, block.around_self_attention.norm)
            _set_linear(layer.ffn.linear_0, block.feed_forward.expand)
            _set_linear(layer.ffn.linear_1, block.feed_forward.contract)
            _set_norm(layer.ffn.layer_norm, block.around_feed_forward.norm)
    for layer, block in zip(spec.decoder.layer, model.decoder, strict=True):
        attention = block.source_attention
        _set_linear(layer.attention.linear[0], attention.query)
        _set_linear(layer.attention.linear[1], attention.key, attention.value)
        _set_linear(layer.attention.linear[2], attention.merge)
        _set_norm(layer.attention.layer_norm, block.around_source_attention.norm)
    return spec


def _set_linear(spec: Any, *maps: "Linear") -> None:
    """Maps of one input become one matrix of [outputs, inputs]."""
    spec.weight = np.ascontiguousarray(np.concatenate([each.kernel.numpy().T for each in maps]))
    spec.bias = np.concatenate(
        [
            np.zeros(each.kernel.shape[1], np.float32) if each.bias is None else each.bias.numpy()
            for each in maps
        ]
    )


def _set_norm(spec: Any, norm: "LayerNorm") -> None:
    assert norm.bias is not None
    spec.gamma, spec.beta = norm.gain.numpy(), norm.bias.numpy()
