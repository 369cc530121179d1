"""Runs that start from other runs, and the pairs that teach glossaries and placeholders."""

import numpy as np
import pytest

from beam_pipelines.align import align_prepared
from tests.support.corpora import generated_pairs, write_pairs
from tests.support.training import QUICK, TINY_TRANSFORMER, bind_arguments
from tfnmt import Translator, UserError
from tfnmt.commands.main import main
from tfnmt.config.options import Annotation
from tfnmt.data.alignment.folder import Alignments
from tfnmt.data.records import Record
from tfnmt.runs.run import Run
from tfnmt.text.markers import SLOTS, TERM_CLOSE, TERM_OPEN, TERM_TARGET
from tfnmt.text.patterns import compiled
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.training.input.examples import ExampleMaker
from tfnmt.training.input.mixing import Mixture, Worker
from tfnmt.training.starting_weights import remapped


def train(folder, *words, bindings=()):
    assert main(["train", "--run", str(folder), *map(str, words), *bind_arguments(*bindings)]) == 0
    return Run.open(folder)


def test_rows_follow_their_piece_s_text_between_vocabularies_of_one_size():
    old, new = (learn_wordpieces({"dog": many, "fox": 5500 - many}, 400) for many in (5000, 500))
    assert old.size == new.size and old.ids["▁dog"] != new.ids["▁dog"]
    table = np.random.default_rng(0).normal(size=(old.size, 3))
    rows = remapped(table, old, new)
    assert all(
        np.array_equal(rows[new.ids[p]], table[old.ids[p]]) for p in new.ids.keys() & old.ids.keys()
    )
    joined = learn_wordpieces({"dogfox": 5000}, 400)
    assert np.allclose(
        remapped(table, old, joined)[joined.ids["▁dogfox"]], table[old.encode("dogfox")].mean(0)
    )


@pytest.mark.slow
def test_a_run_adapts_to_a_second_language_and_both_exports_choose_between_them(
    transformer_run, sample_files, tmp_path, capsys
):
    made_up = [
        (source, " ".join(["Жук"] * len(source.split()))) for source, _ in generated_pairs(300)
    ]
    run = train(
        tmp_path / "run",
        *("--config", "configs/adapt.gin", "--init-from", transformer_run.folder, "--steps", 60),
        *("--train", *sample_files.train, "--languages", "en", "de", "--weight", 1),
        *(
            "--train",
            *write_pairs(tmp_path, "new", made_up),
            "--languages",
            "en",
            "ru-RU",
            "--weight",
            1,
        ),
        bindings=[
            "Training.learning_rate = 0.015",
            "Training.warmup_steps = 5",
            "Prepare.held_out_pairs = 20",
        ],
    )
    old = transformer_run.vocabulary.source
    assert (
        run.vocabulary.source.pieces[: old.size] == old.pieces
        and "▁Жук" in run.vocabulary.source.ids
    )
    assert "into ru-ru" in capsys.readouterr().out
    line = [transformer_run.dev_pairs()[0].source]
    for model in ("saved_model", "model.tflite"):
        translator = Translator(run.folder / model, to="DE")
        assert "Жук" not in translator.translate(line)[0]
        assert set(translator.translate(line, to="ru")[0].split()) == {"Жук"}
        with pytest.raises(UserError, match="knows de, ru-ru"):
            translator.translate(line, to="fr")
    with pytest.raises(UserError, match="choose a language with --to"):
        Translator(run.folder / "model.tflite").translate(line)


@pytest.mark.slow
def test_a_language_model_is_trained_and_then_frozen_inside_a_translator(
    sample_files, sample_data, tmp_path, capsys
):
    small = [*QUICK, "Training.cpu_replicas = 1", "Training.warmup_steps = 5"]
    text = "--train", sample_files.train[0], "--vocabulary", sample_data.folder
    elmo = train(
        tmp_path / "elmo",
        "--config",
        "configs/elmo.gin",
        *text,
        "--steps",
        40,
        bindings=[
            *small,
            "Elmo.width = 32",
            "Training.learning_rate = 0.02",
            "Prepare.held_out_pairs = 50",
        ],
    )
    perplexities = compiled(r"perplexity ([\d.]+) forward, ([\d.]+) backward").search(
        capsys.readouterr().out
    )
    assert max(map(float, perplexities.groups())) < sample_data.vocabulary.source.size / 10
    with pytest.raises(UserError, match="does not translate"):
        Translator(elmo.folder)

    words = "--data", sample_data.folder, "--elmo", elmo.folder, "--steps", 2, "--no-export"
    run = train(tmp_path / "run", *words, bindings=[*TINY_TRANSFORMER, *small, "Search.beam = 1"])
    frozen = {name: x for name, x in elmo.weights().items() if name.startswith("language_models/")}
    assert frozen and all(
        np.array_equal(run.weights()[f"embeddings/source_part/{n}"], x) for n, x in frozen.items()
    )


def test_annotations_offer_what_the_target_holds_and_slots_come_on_both_sides(
    sample_data, tmp_path
):
    align_prepared(sample_data, tmp_path / "links")
    drawn = Mixture(sample_data, 1, 1, Worker(), Alignments(tmp_path / "links", sample_data)).round(
        0
    )[:500]
    maker = ExampleMaker(sample_data, 0, Annotation(0.4, 0.3, surprise_share=0))
    decode, offered, slotted = sample_data.vocabulary.source.decode, [], 0
    examples = maker.examples(drawn, 64, np.random.default_rng(0))
    for number, record in enumerate(Record.parse(record) for record, *_ in drawn):
        source, target = decode(examples.sources[number]), decode(examples.targets[number])
        if terms := compiled(f"{TERM_OPEN} ?(.*?){TERM_TARGET} (.*?){TERM_CLOSE}").findall(source):
            assert target.replace(TERM_OPEN, "").strip() == record.target_text
            assert target.count(TERM_OPEN) == len(terms)
            assert all(f"{TERM_OPEN} {form}" in target for _, form in terms)
            assert (
                compiled(f"{TERM_OPEN}|{TERM_TARGET}.*?{TERM_CLOSE}").sub("", source).strip()
                == record.source_text
            )
            offered += terms
        slots = [character for character in source if character in SLOTS]
        assert slots == SLOTS[: len(slots)] == sorted(c for c in target if c in SLOTS)
        slotted += bool(slots)
    assert slotted > 60 and len(offered) > 100
    assert {form for term, form in offered if term == "dog"} == {"Hund"}
