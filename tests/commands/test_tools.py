"""The commands around translating: score, sampling, alignments, documents, reports and info."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polib
import pytest
from lxml import html

from tests.support.corpora import write_pairs
from tests.support.model_forms import FORMS
from tfnmt import Sampling, Translator, UserError
from tfnmt.commands.main import main
from tfnmt.runtime.backends.interpreter_pool import InterpreterPool


@pytest.fixture
def tfnmt(capfd):
    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        return capfd.readouterr()[status]

    return run


@pytest.fixture(scope="module")
def pairs(transformer_run):
    return [pair[:2] for pair in transformer_run.dev_pairs()[:20]]


def test_score_gives_the_search_s_own_figure_and_prefers_true_pairs(
    transformer_run, pairs, tmp_path, tfnmt
):
    sources = [source for source, _ in pairs]
    found = [best for (best,) in Translator(transformer_run.folder, 1).n_best(sources, 1)]
    texts = [best.text for best in found]
    source, target = write_pairs(
        tmp_path, "p", [*zip(sources * 2, texts + texts[::-1], strict=True), ("", "")]
    )
    output = tfnmt(
        "score", transformer_run.folder, "--source", source, "--target", target, "--alignments"
    )
    rows = [line.split("\t") for line in output.splitlines()]
    assert len(rows) == 41
    for (total, mean, links), (text, score) in zip(rows, found, strict=False):
        pieces = round(float(total) / float(mean))
        assert float(total) / ((5 + pieces) / 6) == pytest.approx(score, abs=0.01)
        assert sorted(int(link.split("-")[1]) for link in links.split()) == list(
            range(len(text.split()))
        )
    assert all(
        float(right[1]) > float(wrong[1])
        for right, wrong in zip(rows[:20], rows[20:], strict=False)
    )


def test_attention_links_a_noun_to_its_translation(gnmt_run, tmp_path, tfnmt):
    sources = [pair.source for pair in gnmt_run.dev_pairs() if "dog" in pair.source.split()][:20]
    (tmp_path / "in").write_text("\n".join(sources))
    verdicts = []
    output = tfnmt(
        "translate", gnmt_run.folder, "--input", tmp_path / "in", "--alignments", "--beam", 1
    )
    for source, row in zip(sources, output.splitlines(), strict=True):
        text, links = row.split("\t")
        for i, j in (map(int, link.split("-")) for link in links.split()):
            assert i < len(source.split())
            if text.split()[j] == "Hund":
                verdicts.append(abs(i - source.split().index("dog")) <= 1)
    assert len(verdicts) >= 5 and sum(verdicts) > len(verdicts) / 2


def test_samples_vary_with_the_seed_and_not_with_the_batch(transformer_run, model_paths, pairs):
    sources = [source for source, _ in pairs]
    one, other = (
        Translator(transformer_run.folder, sampling=Sampling(1.3, seed=seed)) for seed in (1, 2)
    )
    assert one.translate(sources)[:3] == one.translate(sources[:3]) != other.translate(sources[:3])
    assert len(one.n_best(sources[:1], 5)[0]) > 1
    with pytest.raises(UserError, match="needs run folders"):
        Translator(model_paths["tflite"], sampling=Sampling())


@pytest.mark.slow
def test_runs_of_two_architectures_translate_and_export_as_an_ensemble(
    transformer_run, gnmt_run, pairs, tmp_path, tfnmt
):
    runs, sources = [transformer_run.folder, gnmt_run.folder], [source for source, _ in pairs]
    tfnmt("export", *runs, "--format", "tflite", "--float", "--out", tmp_path / "both.tflite")
    assert "Transformer + Gnmt" in tfnmt("info", tmp_path / "both.tflite")
    together, exported, alone = (
        Translator(m).n_best(sources, 1) for m in (runs, tmp_path / "both.tflite", runs[0])
    )
    assert [best.text for (best,) in together] == [best.text for (best,) in exported]
    assert all(one[0].score != other[0].score for one, other in zip(together, alone, strict=True))


def test_a_glossary_file_is_obeyed_and_evaluate_counts_its_terms(model_paths, tmp_path, tfnmt):
    (tmp_path / "terms.csv").write_text("English;German\ndog;Vierbeiner\n")
    source, reference = write_pairs(
        tmp_path, "p", [("The dog sees a cat.", "x"), ("The cat sees a horse.", "y")]
    )
    words = model_paths["tflite"], "--glossary", tmp_path / "terms.csv"
    assert [
        "Vierbeiner" in line for line in tfnmt("translate", *words, "--input", source).splitlines()
    ] == [True, False]
    figures = json.loads(
        tfnmt("evaluate", *words, "--source", source, "--reference", reference, "--json")
    )
    assert (figures["terms_matched"], figures["term_accuracy"]) == (1, 1)


def test_a_po_file_is_filled_in(model_paths, tmp_path, tfnmt):
    (tmp_path / "app.po").write_text('#, c-format\nmsgid "The dog sees %s.\\n"\nmsgstr ""\n')
    tfnmt(
        "translate",
        model_paths["tflite"],
        "--input",
        tmp_path / "app.po",
        "--output",
        tmp_path / "de.po",
    )
    (entry,) = polib.pofile(str(tmp_path / "de.po"))
    assert (
        entry.fuzzy
        and entry.msgstr.count("%s") == 1
        and entry.msgstr.endswith("\n")
        and "dog" not in entry.msgstr
    )


def test_back_translation_tags_its_sources_and_leaves_test_lines_out(model_paths, tmp_path, tfnmt):
    (tmp_path / "mono").write_text("The dog sees a cat.\n\nThe cat sees a dog.\n")
    (tmp_path / "test").write_text("the cat sees a dog .\n")
    outputs = tmp_path / "bt.de", tmp_path / "bt.en"
    tfnmt(
        "backtranslate",
        model_paths["tflite"],
        "--input",
        tmp_path / "mono",
        "--exclude",
        tmp_path / "test",
        "--output",
        *outputs,
    )
    (expected,) = Translator(model_paths["tflite"]).translate(["The dog sees a cat."])
    assert [path.read_text() for path in outputs] == [f"<BT> {expected}\n", "The dog sees a cat.\n"]


def test_the_report_is_one_page_in_which_text_stays_text(model_paths, pairs, tmp_path, tfnmt):
    markup = '<script>alert(1)</script> <img src="x"> & "'
    source, reference = write_pairs(
        tmp_path, "<i>", [*pairs, (markup + " The dog.", "بارش ہو رہی ہے")]
    )
    models = model_paths["run"], model_paths["tflite"]
    words = (
        "--source",
        source,
        "--reference",
        reference,
        "--report",
        tmp_path / "out.html",
        "--json",
    )
    figures = json.loads(tfnmt("evaluate", *models, *words))["models"]
    page = html.parse(tmp_path / "out.html").getroot()
    assert not page.xpath("//script | //img | //i | //link | //*[@src or @href]")
    assert {f"{markup} The dog.", "بارش ہو رہی ہے"} <= {
        cell.text for cell in page.xpath("//td[@dir='auto']")
    }
    assert all(
        f"{own['bleu']:.2f} ± {own['bleu_margin']:.2f}" in page.text_content() for own in figures
    )
    assert figures[0]["bleu_p_value"] is None and 0 < figures[1]["bleu_p_value"] <= 1
    assert len(page.xpath("//svg")) >= 2 and len(page.xpath("//table[@class='heat']")) == 3


@pytest.mark.parametrize("form", FORMS)
def test_info_describes_each_form_without_tensorflow(model_paths, transformer_run, form):
    script = "import sys; from tfnmt.commands.main import main\n"
    script += "sys.exit(main() or 'tensorflow' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, "info", model_paths[form], "--json"],
        capture_output=True,
        check=True,
    )
    metadata = json.loads(done.stdout)
    assert metadata["architecture"] == "Transformer" and metadata["format_version"] == 1
    assert metadata["weight_count"] == sum(
        array.size for array in transformer_run.weights().values()
    )


def test_interpreters_are_kept_for_single_sentences_and_not_for_batches(model_paths):

    pool = InterpreterPool(Path(model_paths["tflite"]).read_bytes())

    def held_after(rows):
        for length in range(2, 20):
            pool.run("greedy", {"source_ids": np.full((rows, length), 3, np.int32)}, rows == 1)
        return len(pool._idle)

    assert (held_after(2), held_after(1), held_after(3)) == (1, 9, 9)


def test_the_example_client_translates_as_tfnmt_does(model_paths, pairs):
    example = Path(__file__).parents[2] / "examples" / "tflite_client.py"
    sources = [source for source, _ in pairs[:5]]
    done = subprocess.run(
        [sys.executable, example, model_paths["tflite"], *sources], capture_output=True, check=True
    )
    assert done.stdout.decode().splitlines() == Translator(model_paths["tflite"]).translate(sources)
