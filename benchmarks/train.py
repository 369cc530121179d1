"""Times training beside OpenNMT-tf, in real (unpadded) target tokens a second."""

import argparse
import contextlib
import logging
import statistics
import tempfile
from pathlib import Path

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import find_corpus
from benchmarks.machine import hardware, versions
from benchmarks.opennmt_files import write_opennmt_data
from benchmarks.peers import OPENNMT
from benchmarks.places import CHECKOUT
from benchmarks.trained_runs import prepared_data
from benchmarks.worker import Worker
from benchmarks.workers.protocol import Message
from tfnmt.data.prepared import PreparedData

_KEYS = ("train_transformer", "train_gnmt")
# What the peer also does: Adam, the whole softmax, one pass over fixed pieces.
_LIKE_FOR_LIKE = [
    "Training.optimizer = 'adam'",
    "Training.subword_sampling = 0.0",
    "CrossEntropy.softmax_sample = None",
    "CrossEntropy.r_drop = 0.0",
]
# tfnmt sets this allocator for itself, so the peer has it too.
_ALLOCATOR = {"TF_CPU_ALLOCATOR_USE_BFC": "true"}
_PLAIN = {"xla": False, "bucket_width": 1, "environment": _ALLOCATOR}
_PEER_SETTINGS: dict[str, Message] = {
    "plain": _PLAIN,
    "onednn": _PLAIN | {"environment": _ALLOCATOR | {"TF_ENABLE_ONEDNN_OPTS": "1"}},
    "stock": _PLAIN | {"bucket_width": 2, "environment": {}},
    "xla": _PLAIN | {"xla": True, "bucket_width": 8},
}
_USUAL_PEER_SETTINGS = ["plain", "onednn"]
_WARM_UP_TOKENS, _ROUND_TOKENS, _ROUNDS = 12_000, 40_000, 3

_logger = logging.getLogger("benchmarks.train")


def measure(arguments: argparse.Namespace) -> Message:
    machine = hardware()
    if arguments.data:
        data = PreparedData.open(arguments.data.resolve())
    else:
        data = prepared_data(find_corpus(arguments.corpus))
    OPENNMT.python()
    ratios, results = {}, {}
    for key in (key for key in _KEYS if key in arguments.only):
        _logger.info("Measuring %s.", key)
        results[key] = result = _contest(key.removeprefix("train_"), data, arguments)
        ours, recipe, peer = (
            result[side]["tokens_per_second"] for side in ("ours", "ours_default_recipe", "peer")
        )
        ratios[key] = round(ours / peer, 2)
        result["default_recipe_ratio"] = round(recipe / peer, 2)
        _logger.info("  %d against %d target tokens/s: %.2f", ours, peer, ratios[key])
    return {
        "ratios": ratios,
        "results": results,
        "hardware": machine,
        "versions": versions(OPENNMT),
    }


def _contest(architecture: str, data: PreparedData, arguments: argparse.Namespace) -> Message:
    layers = [f"{architecture.title()}.{side}_layers = 2" for side in ("encoder", "decoder")]
    smaller = [*layers, "Training.row_lengths = [64]"] if arguments.quick else []
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        config = CHECKOUT / "configs" / f"{architecture}.gin"
        workers = {}
        for side, bindings in (("ours", _LIKE_FOR_LIKE), ("ours_default_recipe", [])):
            settings: Message = {"config": config, "bindings": bindings + smaller}
            settings |= {"data": data.folder, "folder": scratch / side}
            workers[side] = stack.enter_context(Worker("tfnmt_trainer", settings))
        write_opennmt_data(data, scratch)
        metadata = {side: worker.receive() for side, worker in workers.items()}
        same_job = {
            "architecture": architecture,
            "model": metadata["ours"]["model"],
            "batch_tokens": metadata["ours"]["batch_tokens"],
            "label_smoothing": metadata["ours"]["objective"]["label_smoothing"],
            "shared_vocabulary": data.vocabulary.shared,
            "longest": max(data.length_counts) + 1,
            "data": scratch,
        }
        for name in arguments.peer_settings:
            settings = same_job | _PEER_SETTINGS[name] | {"folder": scratch / name}
            workers[name] = stack.enter_context(Worker("opennmt_trainer", settings, OPENNMT))
        # All trace and compile at once. Timing begins when the last has warmed up and paused.
        for worker in workers.values():
            worker.send(tokens=1 if arguments.quick else _WARM_UP_TOKENS)
        for name in arguments.peer_settings:
            metadata[name] = workers[name].receive() | {"settings": _PEER_SETTINGS[name]}
        for worker in workers.values():
            worker.receive()
        rounds = _take_turns(workers, arguments.quick)
    figures = {side: metadata[side] | _figures(rounds[side]) for side in workers}
    peers = {name: figures.pop(name) for name in arguments.peer_settings}
    return figures | {
        "peer": max(peers.values(), key=lambda peer: peer["tokens_per_second"]),
        "peer_settings_tried": {name: peer["tokens_per_second"] for name, peer in peers.items()},
    }


def _take_turns(workers: dict[str, Worker], quick: bool) -> dict[str, list[Message]]:
    rounds: dict[str, list[Message]] = {side: [] for side in workers}
    order = list(workers)
    for _ in range(1 if quick else _ROUNDS):
        for side in order:
            rounds[side].append(workers[side].ask(tokens=3000 if quick else _ROUND_TOKENS))
        order.reverse()
    return rounds


def _figures(rounds: list[Message]) -> Message:
    rates = [round(each["tokens"] / each["seconds"]) for each in rounds]
    tokens, steps = (sum(each[name] for each in rounds) for name in ("tokens", "steps"))
    return {
        "tokens_per_second": statistics.median(rates),
        "tokens_a_step": round(tokens / steps),
        "peak_mb": rounds[-1]["peak_mb"],
        "rounds": rates,
    }


def main() -> None:
    parser = new_parser("train", __doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="prepared data (default: prepare Multi30k)")
    add("--only", nargs="+", choices=_KEYS, default=_KEYS, metavar="KEY", help=", ".join(_KEYS))
    add(
        "--peer-settings",
        nargs="+",
        choices=_PEER_SETTINGS,
        default=_USUAL_PEER_SETTINGS,
        help="ways to run OpenNMT-tf, of which the fastest counts (default: %(default)s)",
    )
    run_benchmark(parser, measure)


if __name__ == "__main__":
    main()
