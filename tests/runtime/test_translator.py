import itertools
import json
import queue
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.echo_model import EchoRun
from tests.support.model_forms import FORMS
from tfnmt import Translator, UserError
from tfnmt.evaluation.metrics import corpus_bleu
from tfnmt.runtime import windows
from tfnmt.runtime.python.engine import MAX_BATCH_HYPOTHESES, PieceEngine


@pytest.fixture(scope="module", params=FORMS)
def trained(request, model_paths):
    return Translator(model_paths[request.param])


class RecordingModel:
    """Returns its source, and notes each search."""

    def __init__(self):
        run = EchoRun()
        self.vocabulary, self.options = run.vocabulary, run.search
        self.max_source_length, self.profile = run.max_source_length, run.profile
        self.takes_glossary, self.searches = False, []

    def search(self, source_ids, beam, n_best, terms):
        self.searches.append((source_ids, beam))
        return source_ids[:, None], np.zeros([len(source_ids), 1])


def test_each_form_translates_the_sample(trained, transformer_run):
    sources, references, _ = zip(*transformer_run.dev_pairs()[:60], strict=True)
    translations = trained.translate(sources)
    assert corpus_bleu(translations, [references]) > 2 * corpus_bleu(
        translations[::-1], [references]
    )


def test_a_sentence_translates_the_same_beside_a_long_one(trained, transformer_run):
    sources = [source for source, *_ in transformer_run.dev_pairs()]
    long_line = " ".join(" ".join(sources).split()[:60])
    for short in ("Yes.", sources[0]):
        assert trained.translate([short, long_line])[0] == trained.translate([short])[0]


def test_threads_may_share_a_translator(trained, transformer_run):
    sources = [source for source, *_ in transformer_run.dev_pairs()[:12]]
    with ThreadPoolExecutor(4) as pool:
        one_by_one = [text for (text,) in pool.map(lambda s: trained.translate([s]), sources)]
    assert one_by_one == [trained.translate([source])[0] for source in sources]


def test_batches_are_sorted_and_bounded_and_the_order_comes_back():
    model = RecordingModel()
    lines = [" ".join(["dog"] * n) for n in np.random.default_rng(0).integers(1, 16, 3000)]
    assert Translator(PieceEngine(model), 32, batch_size=1000).translate(lines) == lines
    assert max(len(ids) * beam for ids, beam in model.searches) == MAX_BATCH_HYPOTHESES
    padding = sum((ids == 0).sum() for ids, _ in model.searches)
    assert padding < 0.05 * sum(ids.size for ids, _ in model.searches)


def test_batches_run_side_by_side():
    together = threading.Barrier(3, timeout=60)

    class MeetingModel(RecordingModel):
        def search(self, *arguments):
            together.wait()
            return super().search(*arguments)

    lines = ["dog", "fox", "home"]
    translator = Translator(PieceEngine(MeetingModel()), threads=3, batch_size=1)
    assert translator.translate(lines) == lines


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    ("line", "window"), [("dog", windows.MAX_LINES), (" " * 100_000, 5)], ids=["short", "long"]
)
def test_a_stream_reads_a_bounded_way_ahead(live, line, window):
    read = 0

    def endless():
        nonlocal read
        while True:
            read += 1
            yield line

    results = Translator(PieceEngine(RecordingModel())).stream(endless(), live=live)
    for written, _ in enumerate(itertools.islice(results, 5 * window)):
        assert read - written <= 2 * window + 1


def test_a_live_line_does_not_wait_for_the_next():
    typed = queue.Queue()
    lines = iter(lambda: typed.get(timeout=60), None)
    results = Translator(PieceEngine(RecordingModel())).stream(lines)
    for line in ("dog", "", "fox"):
        typed.put(line)
        assert next(results) == line
    typed.put(None)
    assert list(results) == []


def test_a_live_stream_answers_the_lines_before_a_fault_and_then_raises():
    results = Translator(PieceEngine(RecordingModel())).stream(["dog", None])
    assert next(results) == "dog"
    with pytest.raises(TypeError, match="line 2 must be a str"):
        next(results)


def test_a_bare_string_is_refused():
    with pytest.raises(TypeError, match="list of lines"):
        Translator(PieceEngine(RecordingModel())).translate("dog")


def test_the_beam_widens_for_an_n_best_list_unless_it_was_chosen():
    model = RecordingModel()
    Translator(PieceEngine(model)).n_best(["dog"], 7)
    assert model.searches[0][1] == 7
    with pytest.raises(UserError, match="beam of 2 cannot give the 7 best"):
        Translator(PieceEngine(model), beam=2).n_best(["dog"], 7)


@pytest.mark.parametrize(
    "option", [{"beam": 0}, {"beam": 65}, {"beam": 2.5}, {"threads": 0}, {"batch_size": -1}]
)
def test_bad_options_are_refused_before_the_model_is_opened(option):
    with pytest.raises(UserError, match=f"must be .*, not {next(iter(option.values()))}"):
        Translator("absent", **option)


def test_a_path_that_is_no_model_is_named(tmp_path):
    with pytest.raises(UserError, match="absent does not exist"):
        Translator(tmp_path / "absent")
    with pytest.raises(UserError, match="is not a run"):
        Translator(tmp_path)
    (tmp_path / "saved_model.pb").touch()
    with pytest.raises(UserError, match="not tfnmt's"):
        Translator(tmp_path)


def test_a_newer_saved_model_is_refused(model_paths, tmp_path):
    version = shutil.copytree(model_paths["savedmodel"] / "1", tmp_path / "1")
    (version / "assets.extra/tfnmt.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UserError, match="upgrade tfnmt"):
        Translator(tmp_path)


@pytest.mark.parametrize("name", ["saved_model.pb", "variables/variables.data-00000-of-00001"])
def test_a_truncated_saved_model_is_called_damaged(model_paths, tmp_path, name):
    version = shutil.copytree(model_paths["savedmodel"] / "1", tmp_path / "1")
    (version / name).write_bytes((version / name).read_bytes()[:1000])
    with pytest.raises(UserError, match="damaged or incomplete"):
        Translator(version)
