"""Fine-tuning, RL, distilling and trimming, from tiny imported models."""

import numpy as np
import pytest

import tfnmt
from tests.support.published_models import PAIRS
from tests.support.training import TINY_TRANSFORMER, recipe_of
from tfnmt.config.options import Training
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.pretrained import importing
from tfnmt.pretrained.new_pieces import with_new_characters, with_slots
from tfnmt.pretrained.trimming import TrimmedRun
from tfnmt.runs.checkpoints import Checkpoint, write_checkpoint
from tfnmt.runs.writing import start_run
from tfnmt.text.markers import SLOTS
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.special_ids import END, START, UNKNOWN
from tfnmt.text.tokenizers.grow_vocabulary import grown
from tfnmt.training import precision
from tfnmt.workflows.importing import starting_run

QUICK = ["Training.row_lengths = [128]", "Training.cpu_replicas = 1", "Validation.beam = 1"]


def test_an_imported_vocabulary_gains_characters_and_no_other_cuts(t5_run):
    old = t5_run.vocabulary.source
    new = grown(old, {"Ångst": 50, "dogdogdog": 50, "Ж": 1}, 100, [])
    assert new.pieces == [*old.pieces, "Å"]
    table = np.random.default_rng(0).normal(size=(old.size, 4))
    relatives = [UNKNOWN, old.ids["A"]]
    np.testing.assert_allclose(with_new_characters(table, old, new)[-1], table[relatives].mean(0))
    corpus = CorpusProfile.of_pairs([("Ångst Łódź", "")])
    profile = corpus.with_that_of(t5_run.profile, new)
    assert "Å" in profile.characters and "Ł" not in profile.characters and not profile.scripts


def test_each_slot_starts_apart_from_the_others_and_no_other_row_moves(t5_run):
    tokenizer, table = t5_run.vocabulary.source, t5_run.weights()["embeddings/target"]
    changed, slots = with_slots(table, tokenizer, tokenizer), [tokenizer.ids[s] for s in SLOTS]
    assert np.flatnonzero((changed != table).any(1)).tolist() == slots
    assert (changed[slots] @ changed[slots].T).argmax(1).tolist() == list(range(len(SLOTS)))


@pytest.mark.parametrize(
    ("flags", "has_gpus", "expected"),
    [("avx2 avx512_bf16", False, "bfloat16"), ("avx2", False, "auto"), ("amx_bf16", True, "auto")],
)
def test_the_fastest_precision_follows_the_cpu(tmp_path, monkeypatch, flags, has_gpus, expected):
    (tmp_path / "cpuinfo").write_text(f"flags : {flags}\n")
    monkeypatch.setattr(precision, "_CPU_INFO", tmp_path / "cpuinfo")
    settled = precision.with_settled_precision(Training(precision="fastest"), has_gpus)
    assert settled.precision == expected


def test_a_name_is_imported_once_in_the_direction_of_the_corpus(tmp_path, monkeypatch):
    asked = []

    def import_model(model, out, languages):
        asked.append((model, languages))
        out.mkdir(parents=True)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(importing, "import_model", import_model)
    train = [CorpusFiles(("my.en", "my.de"))]
    assert starting_run("org/tiny", train) == starting_run("org/tiny", train)
    assert starting_run("runs/mistyped", train) == "runs/mistyped"
    assert asked == [("org/tiny", ("en", "de"))]


@pytest.mark.parametrize("fixture", ["t5_run", "marian_run"])
def test_trimming_keeps_the_logits_of_the_pieces_that_stay(fixture, request):
    whole, (source, target) = request.getfixturevalue(fixture), PAIRS[0]
    trimmed = TrimmedRun(whole, [source, target])
    kept = trimmed.vocabulary.target

    def logits(run):
        vocabulary = run.vocabulary
        ids = [*vocabulary.language_ids(None), *vocabulary.source.encode(source), END]
        inputs = {"source_ids": [ids], "target_ids": [[START, *vocabulary.target.encode(target)]]}
        return run.load_model()(inputs).numpy()[0]

    columns = [whole.vocabulary.target.ids[piece] for piece in kept.pieces]
    np.testing.assert_allclose(logits(trimmed), logits(whole)[:, columns], atol=1e-4)
    assert kept.size < whole.vocabulary.target.size - 50
    assert not any(kept.piece(n).startswith("<0x") for n in kept.encode(PAIRS[1][1]))


@pytest.mark.parametrize("chosen", ["starting", "last"])
def test_slots_and_cues_are_used_only_by_weights_that_learnt_them(
    t5_run, sample_data, tmp_path, chosen
):
    recipe = recipe_of(
        *TINY_TRANSFORMER, "Annotation.term_share = 0.1", "Annotation.placeholder_share = 0.1"
    )
    run = start_run(tmp_path, recipe.bindings, sample_data, t5_run)
    write_checkpoint(run.chosen_weights, Checkpoint({"chosen": chosen}, {}, {}, {}))
    assert run.search.annotate_terms == (not run.profile.stand_ins) == (chosen == "last")


def test_an_imported_teacher_needs_text(t5_run, tmp_path):
    for text, message in (None, "with --text"), (tfnmt.corpus(sentences=[" "]), "is empty"):
        with pytest.raises(tfnmt.UserError, match=message):
            tfnmt.distill(t5_run.folder, text=text, folder=tmp_path / "student")


@pytest.mark.slow
def test_fine_tuning_learns_the_text_its_characters_and_the_slots(marian_run, tmp_path):
    pairs = [(source, f"Ł {target}") for source, target in PAIRS]
    bind = [*QUICK, "Training.learning_rate = 0.02"]
    options = {"init_from": marian_run.folder, "folder": tmp_path / "run", "export": False}
    run = tfnmt.Run.train(
        "configs/finetune.gin", pairs[20:], pairs[:20], steps=120, bind=bind, **options
    )
    info = run.info()
    assert info["chosen_weights"] != "starting"
    assert info["pretrained"] == marian_run.manifest["pretrained"]
    assert "Ł" in run.vocabulary.target.ids
    assert run.search.annotate_terms and not run.profile.stand_ins
    assert run.translate([PAIRS[0][0]], beam=1)[0].startswith("Ł")


@pytest.mark.slow
def test_rl_starts_from_an_imported_run(t5_run, tmp_path):
    options = {"init_from": t5_run.folder, "folder": tmp_path / "run", "export": False}
    run = tfnmt.Run.train("configs/rl.gin", PAIRS[5:], PAIRS[:5], steps=2, bind=QUICK, **options)
    assert run.info()["steps"] == 2
    assert run.profile.stand_ins  # Nothing has taught it the slots.


@pytest.mark.slow
def test_a_student_learns_its_own_vocabulary_from_plain_text(t5_run, tmp_path):
    (tmp_path / "text").write_text("".join(f"{source}\n" for source, _ in PAIRS[:100]))
    bind = [*QUICK, "Distillation.beam = 1", "Transformer.encoder_layers = 1"]
    options = {"steps": 2, "bind": bind, "folder": tmp_path / "student", "export": False}
    student = tfnmt.distill(t5_run.folder, text=tmp_path / "text", **options)
    assert student.vocabulary.source != t5_run.vocabulary.source
    assert student.vocabulary.languages == ("de",) and not student.vocabulary.prefixes
    assert {pair.source for pair in student.dev_pairs()} < {source for source, _ in PAIRS}
