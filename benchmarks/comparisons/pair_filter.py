"""How many misaligned pairs `--drop-misaligned` finds, and how many good ones it costs."""

import random

from benchmarks.comparisons.lab import Lab
from benchmarks.comparisons.tables import Row, Tables, percent
from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import read_shard
from tfnmt.text.lines import read_lines
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair

# Counted from 1. Much of these stretches is misaligned in the published files, but not all.
_TICO_STRETCHES = (range(462, 791), range(1081, 1096), range(1107, 1122))


def compare(lab: Lab) -> Tables:
    sources, targets = (
        list(read_lines(path)) for path in lab.files("multi30k", "train", ("en", "de"))
    )
    moved = random.Random(0).sample(range(len(targets)), len(targets) // 10)
    for place, target in zip(moved, [targets[n] for n in moved[1:] + moved[:1]], strict=True):
        targets[place] = target
    tico = [list(read_lines(path)) for path in lab.files("tico19-misaligned", "all", ("en", "fr"))]
    suspect = {number - 1 for stretch in _TICO_STRETCHES for number in stretch}
    rows = [
        _row(lab, "multi30k-shuffled", sources, targets, set(moved)),
        _row(lab, "tico19", tico[0], tico[1], suspect),
    ]
    return {"Pairs dropped by their alignment score": rows}


def _row(lab: Lab, name: str, sources: list[str], targets: list[str], bad: set[int]) -> Row:
    """Only the pairs that the other filters let through count."""
    files = lab.written(f"{name}.source", sources), lab.written(f"{name}.target", targets)
    dev = [lab.written("no-dev", ["No pair is held out."])] * 2

    def kept(*flags: str) -> set[Pair]:
        folder = lab.work / "data" / f"{name}{''.join(flags)}"
        lab.command("prepare", "--train", *files, "--dev", *dev, "--out", folder, *flags)
        shards = PreparedData.open(folder).shards
        return {(r.source_text, r.target_text) for shard in shards for r in read_shard(shard.path)}

    offered, false = (
        kept(),
        {(normalize(sources[n]), normalize(targets[n])) for n in bad if n < len(sources)},
    )
    dropped, false = offered - kept("--drop-misaligned"), false & offered
    return {
        "corpus": name,
        "pairs": len(offered),
        "false": len(false),
        "recall": percent(len(dropped & false), len(false)),
        "precision": percent(len(dropped & false), len(dropped)),
        "good pairs lost": percent(len(dropped - false), len(offered - false)),
    }
