"""Marian's Transformer, as the OPUS-MT models have it (Tiedemann and Thottingal 2020)."""

import re
from collections.abc import Mapping, Sequence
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
from tfnmt.text.languages import standard_code

_TAG = re.compile(r">>([\w-]+)<<")


def convert(
    files: ModelFiles, config: dict[str, Any], languages: Sequence[str] | None
) -> Conversion:
    options = files.json("tokenizer_config.json")
    ids = files.json("vocab.json")
    target_ids = files.json("target_vocab.json") if options.get("separate_vocabs") else ids
    directions = chosen_directions(_directions(options, ids, languages), languages, files.name)
    source_model, target_model = (
        read_sentencepiece(files.path(f"{side}.spm")) for side in ("source", "target")
    )
    # A joint vocabulary holds both sides' pieces. The decoder may write any, as in copying a name.
    readable = {entry.piece for entry in source_model.pieces} | {d.prefix for d in directions}
    source_ids = {piece: number for piece, number in ids.items() if piece in readable}
    source = converted_pieces(source_model, source_ids, ids["<pad>"], ids["</s>"])
    start, end = config["decoder_start_token_id"], config["eos_token_id"]
    target = converted_pieces(target_model, target_ids, start, end)
    settings, tensors = _settings(config), files.tensors()

    width = settings["width"]
    # Marian's sinusoids have the sines first and then the cosines, and ours alternate. With the
    # channels of the residual stream in this order, they are the same.
    order = np.arange(width).reshape(2, -1).T.ravel()
    scale = np.float32(1 if config.get("scale_embedding") else width**-0.5)
    tables = [table[:, order] for table in _tables(tensors)]
    settings["tie_embeddings"], weights = embedding_weights(
        source.rows(tables[0]) * scale,
        target.rows(tables[1]) * scale,
        target.rows(tables[2]),
        shared=source.tokenizer == target.tokenizer,
    )
    bias = tensors.get("final_logits_bias", np.zeros(len(tables[2]), np.float32))
    weights["output_bias"] = target.rows(bias.ravel())
    for stack in ("encoder", "decoder"):
        for layer in range(settings[f"{stack}_layers"]):
            weights |= _layer(tensors, stack, layer, order)
    return Conversion(settings, weights, source, target, directions, learning_rate=5e-5)


def _directions(
    options: dict[str, Any], ids: Mapping[str, int], languages: Sequence[str] | None
) -> list[Direction]:
    """A model's own word for a side may stand for a group, whose members only its tags list."""
    source, target = (
        _members(options.get(f"{side}_lang") or "mul", wanted)
        for side, wanted in zip(("source", "target"), languages or (None, None), strict=True)
    )
    tags = {standard_code(tag[1]): tag[0] for tag in map(_TAG.fullmatch, ids) if tag}
    targets = dict(sorted(tags.items())) or dict.fromkeys(target, "")
    return [Direction(code, *item) for code in source for item in targets.items()]


def _members(name: str, wanted: str | None) -> list[str]:
    """Of `de`, `fi+et`, or a group such as `ROMANCE` or `gem`, which is taken to hold `wanted`."""
    import langcodes

    codes = [standard_code(code) for code in name.split("+")]
    is_group = not name.islower() or not all(map(langcodes.tag_is_valid, codes))
    is_group = is_group or name == "mul" or "languages" in langcodes.get(codes[0]).language_name()
    return [wanted] if wanted and is_group else codes


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    for size in ("attention_heads", "ffn_dim"):
        if config[f"encoder_{size}"] != config[f"decoder_{size}"]:
            raise UserError(f"encoder_{size} and decoder_{size} differ, which tfnmt cannot follow")
    return {
        "width": config["d_model"],
        "feed_forward_width": config["encoder_ffn_dim"],
        "heads": config["encoder_attention_heads"],
        "encoder_layers": config["encoder_layers"],
        "decoder_layers": config["decoder_layers"],
        "activation": activation_named(config.get("activation_function", "gelu")),
        "pre_norm": False,
        "output_bias": True,
    }


def _tables(tensors: Arrays) -> list[np.ndarray]:
    """The source's, the target's and the output's. A file holds only one of those that are tied."""
    source, target = (f"model.{stack}.embed_tokens.weight" for stack in ("encoder", "decoder"))
    shared, output = "model.shared.weight", "lm_head.weight"
    choices = (source, shared, target, output), (target, shared, output), (output, target, shared)
    return [tensors[next((name for name in names if name in tensors), shared)] for names in choices]


def _layer(tensors: Arrays, stack: str, layer: int, order: np.ndarray) -> Arrays:
    attentions = {"self_attention": "self_attn"}
    if stack == "decoder":
        attentions["source_attention"] = "encoder_attn"
    # The maps that read the residual stream, those that write to it, and its norms.
    readers, writers = {"feed_forward/expand": "fc1"}, {"feed_forward/contract": "fc2"}
    norms = {"around_feed_forward/norm": "final_layer_norm"}
    for ours, theirs in attentions.items():
        readers |= {
            f"{ours}/{name}": f"{theirs}.{name[0]}_proj" for name in ("query", "key", "value")
        }
        writers[f"{ours}/merge"] = f"{theirs}.out_proj"
        norms[f"around_{ours}/norm"] = f"{theirs}_layer_norm"

    weights = {}
    for ours, theirs in (readers | writers | norms).items():
        weight, bias = (
            tensors[f"model.{stack}.layers.{layer}.{theirs}.{kind}"] for kind in ("weight", "bias")
        )
        weight, bias = (
            (weight.T[order], bias) if ours in readers else (weight[order].T, bias[order])
        )
        weights[f"{stack}/{layer}/{ours}/{'gain' if ours in norms else 'kernel'}"] = weight
        if not ours.endswith("/key"):  # The softmax cancels a bias of the keys.
            weights[f"{stack}/{layer}/{ours}/bias"] = bias
    return weights
