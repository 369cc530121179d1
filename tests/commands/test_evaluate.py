import json

import pytest
import sacrebleu

from tests.support.model_forms import FORMS, tfnmt
from tfnmt import Translator


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


@pytest.mark.parametrize("form", FORMS)
def test_a_partly_blank_reference_leaves_the_score_to_the_others(
    model_paths, transformer_run, tmp_path, form
):
    sources, targets, _ = zip(*transformer_run.dev_pairs()[:20], strict=True)
    # Far longer than any translation, so that a reference of length 0 would be the closest.
    three = [[" ".join([target] * copies) for target in targets] for copies in (3, 4, 5)]
    gappy = [line if number % 2 else "" for number, line in enumerate(three[0])]
    references = [write(tmp_path / f"ref{i}", lines) for i, lines in enumerate([gappy, *three])]
    source = write(tmp_path / "source", sources)
    done = tfnmt(
        "evaluate", model_paths[form], "--json", "--source", source, "--reference", *references
    )
    assert (done.returncode, done.stderr) == (0, b"")
    scores = json.loads(done.stdout)
    translations = Translator(model_paths[form]).translate(sources)
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(translations, three).score)
    assert scores["chrf"] == pytest.approx(sacrebleu.corpus_chrf(translations, three).score)


def test_the_report_gives_both_signatures(model_paths, tmp_path):
    text = write(tmp_path / "text", ["The dog sleeps."])
    options = ("--source", text, "--reference", text, "--lowercase", "--tokenize", "none")
    bleu, chrf = tfnmt("evaluate", model_paths["tflite"], *options).stdout.decode().splitlines()
    assert bleu.startswith("BLEU") and "case:lc|eff:no|tok:none" in bleu
    assert chrf.startswith("chrF") and "nc:6" in chrf


def test_unequal_files_are_named_before_the_model_is_opened(tmp_path):
    source, short = write(tmp_path / "source", "abc"), write(tmp_path / "short", "ab")
    done = tfnmt("evaluate", "absent", "--source", source, "--reference", source, short)
    assert done.returncode == 1
    assert f"{source} has 3 lines but {short} has 2" in done.stderr.decode()


def test_blank_lines_at_the_end_of_either_file_change_no_score(model_paths, tmp_path):
    def bleu(source_end, reference_end):
        source = write(tmp_path / "source", ["The dog sleeps.", *source_end])
        reference = write(tmp_path / "reference", ["Der Hund schläft.", *reference_end])
        files = ("--source", source, "--reference", reference)
        return json.loads(tfnmt("evaluate", model_paths["tflite"], "--json", *files).stdout)["bleu"]

    assert bleu([], ["", " "]) == bleu([""], []) == bleu([], []) > 0


def test_an_empty_source_is_refused(tmp_path):
    empty = write(tmp_path / "empty", [])
    assert b"no text" in tfnmt("evaluate", "absent", "--source", empty, "--reference", empty).stderr
