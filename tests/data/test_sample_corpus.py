import re

import pytest

from tfnmt.data.sample_corpus import write_sample
from tfnmt.text.lines import read_lines


def pairs_of(files):
    return list(zip(*map(read_lines, files), strict=True))


def test_the_sample_is_seeded_and_no_sentence_repeats(tmp_path):
    train, dev, test = map(pairs_of, write_sample(tmp_path / "a", 2000, seed=1))
    assert (len(train), len(dev), len(test)) == (2000, 200, 200)
    assert len({sentence for pair in train + dev + test for sentence in pair}) == 2 * 2400
    assert pairs_of(write_sample(tmp_path / "b", 2000, seed=1).train) == train
    assert pairs_of(write_sample(tmp_path / "c", 2000, seed=2).train) != train


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return pairs_of(write_sample(tmp_path_factory.mktemp("sample")).train)


@pytest.mark.parametrize(
    ("english", "german"),
    [
        ("^A small dog", "^Ein kleiner Hund"),
        ("^The old horse", "^Das alte Pferd"),
        ("(sees|finds|needs) a big (dog|hat|key)", "einen großen "),
        ("helps the young woman", "der jungen Frau"),
        ("gives .* an old book", "ein altes Buch"),
        ("in the garden", "im Garten"),
        ("^Today the cat sleeps", "^Heute schläft die Katze"),
        ("because the man helps", ", weil der Mann .* hilft.$"),
    ],
)
def test_the_german_has_gender_case_and_word_order(pairs, english, german):
    found = [target for source, target in pairs if re.search(english, source)]
    assert found
    assert all(re.search(german, target) for target in found)
