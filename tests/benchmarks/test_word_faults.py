import pytest

from benchmarks.comparisons.word_faults import dropped_words, renderings_of, repeated_words
from tfnmt.data.alignment.lexicon import Entry

RENDERINGS = renderings_of(
    [
        Entry("dog", "hund", 0.9, 0.9, 100),
        Entry("dog", "hundes", 0.01, 0.8, 5),  # a rare form of its own
        Entry("dog", "weißer", 0.01, 0.02, 5),  # a neighbour
        Entry("runs", "rennt", 0.6, 0.7, 50),
        Entry("runs", "läuft", 0.3, 0.2, 25),
        Entry("fast", "zügig", 0.5, 1.0, 1),  # seen once
        Entry("狗", "hund", 0.9, 0.9, 100),
    ]
)


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("The dog runs fast.", "Der Hund rennt zügig.", (0, 2)),
        ("The dog runs fast.", "Des Hundes läuft!", (0, 2)),
        ("The dog runs fast.", "Ein weißer rennt zügig.", (1, 2)),
        ("The dog runs fast.", "", (2, 2)),
        ("小狗跑。", "Er rennt.", (1, 1)),
    ],
)
def test_a_word_is_dropped_only_if_no_rendering_of_it_is_left(source, translation, expected):
    assert dropped_words([source], [translation], ["Der Hund rennt zügig."], RENDERINGS) == expected


def test_a_word_that_the_reference_leaves_out_is_not_counted():
    assert dropped_words(["The dog runs."], ["Er"], ["Er rennt."], RENDERINGS) == (1, 1)


def test_a_word_is_repeated_only_beyond_the_reference_s_count():
    translations = ["Ein Hund und ein Hund, ein Hund.", "Eine neue neue Katze . ."]
    references = ["Ein Hund und ein Mann.", "Eine Katze."]
    assert repeated_words(translations, references) == (3 + 1, 7 + 4)
