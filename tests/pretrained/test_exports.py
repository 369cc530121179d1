"""Exports of runs that have no dev set."""

import pytest

from export.verify import pairs_to_check, verify
from tfnmt import Translator, UserError
from tfnmt.pretrained.importing import import_model
from tfnmt.workflows.exporting import export_run

LINES = ["The dog sees %s in Łódź.", "A cat runs."]


@pytest.mark.slow
def test_both_exports_translate_as_the_run_does_into_each_language(t5_folder, tmp_path):
    run = import_model(t5_folder, tmp_path / "run")
    translator = Translator(run.folder)
    expected = {to: translator.translate(LINES, to=to) for to in ("de", "fr")}
    assert expected["de"] != expected["fr"]
    for form, name in {"savedmodel": "served", "tflite": "model.tflite"}.items():
        assert export_run(run, form, tmp_path / name, int8=False).lines == 40
        exported = Translator(tmp_path / name)
        assert {to: exported.translate(LINES, to=to) for to in expected} == expected
        (forced,) = exported.translate(["A cat runs."], to="de", glossary={"cat": "Żółć"})
        assert "Żółć" in forced


def test_marian_runs_in_ctranslate2_and_t5_is_refused(marian_run, t5_run, tmp_path):
    assert export_run(marian_run, "ctranslate2", tmp_path / "marian", int8=False).same_lines >= 38
    with pytest.raises(UserError, match="export this run as tflite or savedmodel"):
        export_run(t5_run, "ctranslate2", tmp_path / "t5")


def test_without_references_an_export_must_resemble_its_checkpoint(t5_run):
    def check(change, exact):
        def export(lines, to):
            return list(map(change, lines))

        return verify(export, lambda lines, to: lines, pairs_to_check(t5_run), exact=exact)

    assert check(str, exact=True).chrf == 100
    assert check(lambda line: f"{line}s", exact=False).same_lines == 0
    for change, exact in (lambda line: f"{line}s", True), (lambda line: line[::-1], False):
        with pytest.raises(UserError, match="differs from its checkpoint"):
            check(change, exact)
