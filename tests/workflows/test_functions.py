"""Each function gives what its command gives, and prints nothing."""

import inspect
import json
import pkgutil
from pathlib import Path

import polib
import pytest
import sacrebleu

import tfnmt
from tfnmt.commands.main import main
from tfnmt.data.prepared import PreparedData


@pytest.fixture
def pairs(sample_files):
    return list(
        zip(*(Path(name).read_text().splitlines() for name in sample_files.test), strict=True)
    )


def test_no_submodule_can_replace_a_function_and_each_has_its_arguments_described():
    assert not {module.name for module in pkgutil.iter_modules(tfnmt.__path__)} & {*tfnmt.__all__}
    functions = [getattr(tfnmt, name) for name in tfnmt.__all__ if name.islower()]
    for function in [*functions, tfnmt.Run.train, tfnmt.Run.translate]:
        if function.__module__.startswith("tfnmt.workflows"):
            described = function.__doc__.split("Args:")[1]
            assert all(
                name in described for name in {*inspect.signature(function).parameters} - {"self"}
            )


def test_sentences_are_prepared_as_their_files_are(pairs, sample_files, tmp_path, capfd):
    broken = ((source.replace(" ", "\n", 1), target.replace(" ", "\t")) for source, target in pairs)
    data = tfnmt.prepare(broken, out=tmp_path / "given", vocabulary_size=400)
    assert capfd.readouterr() == ("", "")
    words = "--out", str(tmp_path / "filed"), "--vocabulary-size", "400"
    assert main(["prepare", "--train", *sample_files.test, *words]) == 0
    assert data.fingerprint == PreparedData.open(tmp_path / "filed").fingerprint
    assert data.report["dropped"] == json.loads(capfd.readouterr().out)["dropped"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["filed", "given"]


def test_align_and_terms_return_what_they_find(pairs, tmp_path):
    links = list(tfnmt.align(pairs, out=tmp_path / "links").links())
    assert len(links) == len(pairs)
    assert sum((0, 0) in own for own in links) > len(pairs) / 2
    assert {row.term: row.translation for row in tfnmt.terms(pairs)}["dog"] == "Hund"


def test_evaluate_takes_a_test_set_in_every_form(model_paths, pairs, sample_files, tmp_path):
    model, (sources, references) = model_paths["tflite"], map(list, zip(*pairs, strict=True))
    result = tfnmt.evaluate(model, pairs, beam=1)
    assert result.translations == tfnmt.Translator(model, 1).translate(sources)
    assert result.bleu == sacrebleu.corpus_bleu(result.translations, [references]).score
    for text in [sample_files.test, [sample_files.test], (sources, references)]:
        assert tfnmt.evaluate(model, *text, beam=1).scores == result.scores
    with pytest.raises(tfnmt.UserError, match="one line for each source line"):
        tfnmt.evaluate(model, sources, references[1:])
    first, second = tfnmt.compare([model, model], pairs[:20], report=tmp_path / "report.html")
    assert first.estimates["bleu"].p_value is None
    assert second.estimates["bleu"].p_value > 0.05
    assert "Translations of" in (tmp_path / "report.html").read_text()


def test_back_translations_are_a_corpus_in_memory_or_in_files(model_paths, pairs, tmp_path):
    model, lines = model_paths["tflite"], [source for source, _ in pairs[:4]]
    found = tfnmt.backtranslate(model, [*lines, " "], exclude=[lines[0].upper()])
    translations = tfnmt.Translator(model).translate(lines[1:])
    assert found == [(f"<BT> {a}", b) for a, b in zip(translations, lines[1:], strict=True)]
    files = tfnmt.backtranslate(model, lines[1:], (tmp_path / "a", tmp_path / "b"))
    assert list(zip(*(Path(f).read_text().splitlines() for f in files), strict=True)) == found


def test_a_document_is_filled_in_and_its_input_is_safe(model_paths, pairs, tmp_path):
    model, source, template = model_paths["tflite"], pairs[0][0], tmp_path / "app.pot"
    template.write_text(f'msgid "{source}"\nmsgstr ""\n')
    assert tfnmt.translate_document(model, template, tmp_path / "de.po", to="de").filled == 1
    (entry,) = polib.pofile(tmp_path / "de.po")
    assert [entry.msgstr] == tfnmt.Translator(model).translate([source])
    with pytest.raises(tfnmt.UserError, match="is the input"):
        tfnmt.translate_document(model, template, template)


def test_a_run_stands_for_its_folder(transformer_run, tmp_path):
    run = tfnmt.Run(str(transformer_run.folder))
    assert run.info() == tfnmt.info(run) == tfnmt.info(transformer_run.folder)
    assert run.model is run.model
    assert run.model.count_params() == run.info()["weight_count"]
    with pytest.raises(tfnmt.UserError, match="not a run folder"):
        tfnmt.Run(tmp_path)
