"""Our vocabulary, training pairs and weights, as files that OpenNMT-tf can read."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workers.protocol import write_lines
from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import read_shard
from tfnmt.runs.run import Run
from tfnmt.text.special_ids import END, PAD, START, UNKNOWN
from tfnmt.text.vocabulary import Vocabulary


def write_opennmt_data(data: PreparedData, folder: Path) -> None:
    """The same pairs, already cut into the same pieces."""
    _write_vocabularies(data.vocabulary, folder)
    records = [record for shard in data.shards for record in read_shard(shard.path)]
    for side in ("source", "target"):
        piece = getattr(data.vocabulary, side).piece
        sentences = (getattr(record, f"{side}_ids") for record in records)
        write_lines(folder / f"{side}.pieces", (" ".join(map(piece, ids)) for ids in sentences))


def write_opennmt_weights(run: Run, folder: Path) -> None:
    """A Transformer's weights, each named by the path to its variable in OpenNMT-tf's model."""
    model: Any = run.load_model()
    arrays = _embedding_arrays(model.embeddings)

    def add_norm(path: str, norm: Any) -> None:
        arrays[f"{path}.gamma"], arrays[f"{path}.beta"] = norm.gain.numpy(), norm.bias.numpy()

    def add_sublayer(path: str, residual: Any, **maps: Any) -> None:
        place = "input" if model.settings.pre_norm else "output"
        add_norm(f"{path}.{place}_layer_norm", residual.norm)
        for name, linear in maps.items():
            kernel = arrays[f"{path}.layer.{name}.kernel"] = linear.kernel.numpy()
            bias = np.zeros_like(kernel[0]) if linear.bias is None else linear.bias.numpy()
            arrays[f"{path}.layer.{name}.bias"] = bias

    def add_attention(path: str, residual: Any, attention: Any) -> None:
        add_sublayer(
            path,
            residual,
            linear_queries=attention.query,
            linear_keys=attention.key,
            linear_values=attention.value,
            linear_output=attention.merge,
        )

    for side in ("encoder", "decoder"):
        if model.settings.pre_norm:
            add_norm(f"{side}.layer_norm", getattr(model, f"{side}_norm"))
        for index, block in enumerate(getattr(model, side)):
            path, network = f"{side}.layers.{index}", block.feed_forward
            add_attention(
                f"{path}.self_attention", block.around_self_attention, block.self_attention
            )
            if side == "decoder":
                add_attention(
                    f"{path}.attention.0", block.around_source_attention, block.source_attention
                )
            add_sublayer(
                f"{path}.ffn",
                block.around_feed_forward,
                inner=network.expand,
                outer=network.contract,
            )
    np.savez(folder / "weights.npz", **arrays)
    _write_vocabularies(run.vocabulary, folder)
    run.vocabulary.save(folder)
    metadata = {
        "model": run.bindings["Transformer"],
        "search": dataclasses.asdict(run.search),
        "shared_vocabulary": run.vocabulary.shared,
    }
    (folder / "metadata.json").write_text(json.dumps(metadata))


def _embedding_arrays(embeddings: Any) -> dict[str, Any]:
    def reordered(table: Any) -> np.ndarray:
        return table.numpy()[_opennmt_order(table.shape[0])]

    arrays = {
        "features_inputter.embedding": reordered(embeddings.source_table),
        "labels_inputter.embedding": reordered(embeddings.target),
    }
    if embeddings.own_output is not None:
        arrays["decoder.output_layer.kernel"] = reordered(embeddings.own_output).T
    return arrays


def _opennmt_order(size: int) -> list[int]:
    """Our ids in its order. It appends the unknown piece itself, so its files leave that out."""
    return [PAD, START, END, *range(END + 1, size), UNKNOWN]


def _write_vocabularies(vocabulary: Vocabulary, folder: Path) -> None:
    for side, pieces in (("source", vocabulary.source), ("target", vocabulary.target)):
        listed = _opennmt_order(pieces.size)[:-1]
        write_lines(folder / f"{side}.vocabulary", map(pieces.piece, listed))
