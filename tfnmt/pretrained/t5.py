"""T5 (Raffel et al. 2020), and its gated successors such as Flan-T5."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfnmt.errors import UserError
from tfnmt.pretrained.conversion import (
    Conversion,
    Direction,
    activation_named,
    chosen_directions,
    embedding_weights,
)
from tfnmt.pretrained.files import ModelFiles
from tfnmt.pretrained.pieces import converted_pieces, read_sentencepiece
from tfnmt.runs.checkpoints import Arrays
from tfnmt.text.tokenizers.tokenizer import Tokenizer

_TASK = re.compile(r"translation_(\w+?)_to_(\w+)")


def convert(
    files: ModelFiles, config: dict[str, Any], languages: Sequence[str] | None
) -> Conversion:
    model = read_sentencepiece(files.path("spiece.model"))
    # The sentinels of pretraining, which follow these ids, are of no use to a translator.
    ids = {entry.piece: number for number, entry in enumerate(model.pieces)}
    start, end = config.get("decoder_start_token_id", 0), config.get("eos_token_id", 1)
    pieces = converted_pieces(model, ids, start, end)
    if not (directions := list(_directions(config, pieces.tokenizer))):
        raise UserError(f"the config.json of {files.name} names no translation task")
    directions = chosen_directions(directions, languages, files.name)
    settings, tensors = _settings(config), files.tensors()

    # We multiply a look-up by the root of the width. T5 does not, but may divide the logits by it.
    root = np.float32(settings["width"] ** 0.5)
    table = pieces.rows(tensors["shared.weight"]) / root
    output = pieces.rows(tensors.get("lm_head.weight", tensors["shared.weight"]))
    if config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True)):
        output /= root
    settings["tie_embeddings"], weights = embedding_weights(table, table, output, shared=True)
    for stack in ("encoder", "decoder"):
        weights |= _stack(tensors, stack, settings)
    return Conversion(settings, weights, pieces, pieces, directions, learning_rate=1e-3)


def _directions(config: dict[str, Any], tokenizer: Tokenizer) -> Iterator[Direction]:
    for task, parameters in (config.get("task_specific_params") or {}).items():
        if match := _TASK.fullmatch(task):
            prefix = map(tokenizer.piece, tokenizer.encode(parameters.get("prefix", "")))
            yield Direction(match[1], match[2], " ".join(prefix))


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    kind = config.get("feed_forward_proj", "relu")
    activation = "gelu_new" if kind == "gated-gelu" else kind.removeprefix("gated-")
    return {
        "width": config["d_model"],
        "feed_forward_width": config["d_ff"],
        "heads": config["num_heads"],
        "head_width": config["d_kv"],
        "encoder_layers": config["num_layers"],
        "decoder_layers": config.get("num_decoder_layers") or config["num_layers"],
        "activation": activation_named(activation),
        "gated": kind.startswith("gated-"),
        "biases": False,
        "rms_norm": True,
        "norm_epsilon": config.get("layer_norm_epsilon", 1e-6),
        "position_buckets": config.get("relative_attention_num_buckets", 32),
        "max_distance": config.get("relative_attention_max_distance", 128),
    }


def _stack(tensors: Arrays, stack: str, settings: dict[str, Any]) -> Arrays:
    positions = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
    weights = {
        f"{stack}_norm/gain": tensors[f"{stack}.final_layer_norm.weight"],
        f"{stack}_positions/table": tensors[positions],
    }
    attention = {"query": "q", "key": "k", "value": "v", "merge": "o"}
    network = {"expand": "wi_0", "gated": "wi_1"} if settings["gated"] else {"expand": "wi"}
    sublayers = [
        ("self_attention", "SelfAttention", attention),
        *[("source_attention", "EncDecAttention", attention)] * (stack == "decoder"),
        ("feed_forward", "DenseReluDense", network | {"contract": "wo"}),
    ]
    for layer in range(settings[f"{stack}_layers"]):
        for number, (ours, theirs, maps) in enumerate(sublayers):
            path = f"{stack}.block.{layer}.layer.{number}"
            weights[f"{stack}/{layer}/around_{ours}/norm/gain"] = tensors[
                f"{path}.layer_norm.weight"
            ]
            for name, original in maps.items():
                kernel = tensors[f"{path}.{theirs}.{original}.weight"].T
                if name == "query":  # We divide the queries by this, and T5 does not.
                    kernel = kernel * settings["head_width"] ** 0.5
                weights[f"{stack}/{layer}/{ours}/{name}/kernel"] = kernel
    return weights
