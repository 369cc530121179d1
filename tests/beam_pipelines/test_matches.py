"""The fuzzy matches of training pairs, from the job to the examples."""

import numpy as np

from beam_pipelines.matches import match_prepared
from tests.support.corpora import prepare_files
from tfnmt.config.options import Annotation
from tfnmt.data.matches import StoredMatches
from tfnmt.data.options import PrepareOptions
from tfnmt.text.rules.memory_index import MATCHES
from tfnmt.training.input.examples import ExampleMaker
from tfnmt.training.input.mixing import Mixture, Worker

PAIRS = [
    ("open the red door", "die rote Tür öffnen"),
    ("open the red door", "öffne die rote Tür"),
    ("open that red door", "die rote Tür öffnen"),
    ("open the blue door", "die blaue Tür öffnen"),
    ("nothing like them", "ganz anders hier"),
]


def test_a_pair_gets_its_neighbours_but_never_its_own_source_or_target(tmp_path):
    files = {}
    for part, pairs in {"train": PAIRS, "dev": [("a dog", "ein Hund")]}.items():
        files[part] = [tmp_path / f"{part}.en", tmp_path / f"{part}.de"]
        for path, lines in zip(files[part], zip(*pairs, strict=True), strict=True):
            path.write_text("\n".join(lines))
    data = prepare_files(files["train"], files["dev"], tmp_path / "data", PrepareOptions(300))
    match_prepared(data, tmp_path / "matches")
    drawn = Mixture(data, 1, 1, Worker(), None, StoredMatches(tmp_path / "matches", data)).round(0)
    examples = ExampleMaker(data, 0, Annotation()).examples(drawn, 99, np.random.default_rng(0))
    decode, found = data.vocabulary.source.decode, {}
    for number in range(len(PAIRS)):
        sides = [decode(examples.matches[2 * MATCHES * number + n]) for n in range(2 * MATCHES)]
        pair = decode(examples.sources[number]), decode(examples.targets[number])
        found[pair] = {match for match in zip(sides[::2], sides[1::2], strict=True) if any(match)}
    assert found[PAIRS[0]] == {PAIRS[3]} and found[PAIRS[1]] == {PAIRS[2], PAIRS[3]}
    assert not found[PAIRS[4]]
    for (source, target), matches in found.items():
        assert matches <= {pair for pair in PAIRS if pair[0] != source and pair[1] != target}
