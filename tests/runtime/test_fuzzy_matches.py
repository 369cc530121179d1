"""What an engine is given of a memory's fuzzy matches, and how each form of a model reads it."""

import dataclasses
import functools

import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tfnmt
from tests.support.echo_model import EchoRun
from tests.support.published_models import PAIRS, write_t5
from tfnmt import Translator
from tfnmt.runtime.graph.chunks import GraphChunker
from tfnmt.runtime.graph.matches import are_malformed, match_ids
from tfnmt.runtime.python.chunks import Chunker
from tfnmt.runtime.translation import Translation
from tfnmt.text.markers import SLOTS
from tfnmt.text.rules.checks import Thresholds
from tfnmt.text.rules.cutting import Cutter
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.match_texts import as_read

RUN = EchoRun()


class GivesTheMatch:
    default_beam, default_batch_size, languages, thresholds = 1, 8, (), Thresholds()
    takes_glossary, takes_matches = False, True

    def translate(self, lines, request, parallel_map):
        firsts = ([*request.matches_of(n), ("", line)][0] for n, line in enumerate(lines))
        return [[Translation(target, -0.2)] for _, target in firsts]


def test_each_sentence_gets_its_own_matches_also_from_inside_an_entry():
    memory = {"A dog runs home. It rains a lot.": "Hund. Regen.", "We stay in here.": "Bleiben."}
    lines = ["It rains a bit. We stay out here. Xyz!", "A cat runs home.", "Other words"]
    found = Translator(GivesTheMatch(), memory=memory).translate(lines)
    assert found == ["Regen. Bleiben. Xyz!", "Hund.", "Other words"]


def test_a_target_s_slots_are_numbered_as_in_its_source():
    match = "copy {a} to {b}", "nach {b} von {a}"
    assert as_read(match, LineRules(RUN.profile), True)[1] == f"nach {SLOTS[1]} von {SLOTS[0]}"


@functools.cache
def in_graph(stand_ins):
    rules = LineRules(dataclasses.replace(RUN.profile, stand_ins=stand_ins))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def ids(rows):
        maker = GraphChunker(RUN.vocabulary, RUN.search, Cutter(RUN.vocabulary.source, 16))
        return match_ids(rows, tf.zeros_like(rows, tf.int32), maker, rules, True)

    return rules, ids


PARTS = [
    "the",
    " ",
    "dog",
    "%s",
    "{a}",
    "{b}",
    "<b>",
    "</b>",
    "他",
    "e\u0301",
    SLOTS[0],
    "\r",
    "a_b",
]
sides = st.lists(st.sampled_from(PARTS), max_size=12).map("".join)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.tuples(sides, sides), max_size=3), max_size=3), st.booleans())
@example([[("dog " * 200, "%s the " * 12)], [("{a} dog {b}", "{b} the {a}")]], False)
def test_the_graph_reads_matches_as_python_does(lines, stand_ins):
    (rules, ids), chunker = in_graph(stand_ins), Chunker(RUN.vocabulary, RUN.search, 16)
    rows = tf.constant(["\n".join(map("\t".join, matches)) for matches in lines], tf.string)
    expected = [[chunker.match_ids(as_read(m, rules, True), []) for m in own] for own in lines]
    assert ids(rows).to_list() == expected


def test_the_graph_refuses_what_is_not_a_few_rows_of_two_cells():
    sound, unsound = (
        ["", "a\tb\n", "a\tb\n" * 8],
        ["a", "a\tb\tc", "a\tb\n" * 9, "a\t" + "b" * 10**6],
    )
    assert are_malformed(tf.constant(sound + unsound)).numpy().tolist() == [False] * 3 + [True] * 4


@pytest.mark.slow
def test_an_imported_model_learns_to_read_matches_and_its_forms_agree(tmp_path, monkeypatch):
    monkeypatch.setattr("export.tflite.why_not_served", lambda _: "it takes long to convert")
    imported = tfnmt.import_model(write_t5(tmp_path / "t5"), tmp_path / "imported", ["en", "de"])
    bind = [
        *(
            "Training.row_lengths = [128]",
            "Training.cpu_replicas = 1",
            "Training.batch_tokens = 128",
        ),
        *("Annotation.term_share = 0.0", "Annotation.placeholder_share = 0.0", "Search.beam = 1"),
        *("Validation.keep_start = False", "Validation.sentences = 0", "Export.int8 = False"),
    ]
    run = tfnmt.Run.train(
        ["configs/finetune.gin", "configs/memory.gin"],
        [(f"{source} {n}", f"{target} {n}") for source, target in PAIRS[1:40] for n in range(2)],
        dev=PAIRS[:1],
        init_from=imported,
        steps=3,
        folder=tmp_path / "run",
        bind=bind,
    )
    assert run.weights()["match_reader/hidden_out"].any()
    lines = [f"{source} now" for source, _ in PAIRS[:3]] + ["Qq"]
    glossary = {lines[0].split()[-2]: "Hund"}
    paths = run.folder / "saved_model", run.folder / "model.tflite"
    saved, lite = (
        [best for (best,) in Translator(path, memory=PAIRS).n_best(lines, 1, glossary=glossary)]
        for path in paths
    )
    assert [best.text for best in saved] == [best.text for best in lite]
    assert [best.score for best in saved] == pytest.approx([b.score for b in lite], abs=1e-3)
    plain = Translator(paths[1]).n_best(lines, 1, glossary=glossary)
    assert [alone == best for (alone,), best in zip(plain, lite, strict=True)] == [False] * 3 + [
        True
    ]
