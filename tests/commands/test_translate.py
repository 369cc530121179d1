import gzip
import signal
import subprocess
import sys

import polib
import pytest

from tests.support.model_forms import FORMS, command, tfnmt
from tfnmt import Translator


@pytest.fixture
def model(model_paths):
    return model_paths["tflite"]


@pytest.fixture
def sources(transformer_run):
    return [source for source, *_ in transformer_run.dev_pairs()[:3]]


def as_file(lines):
    return "".join(f"{line}\n" for line in lines).encode()


@pytest.mark.parametrize("form", FORMS)
def test_a_line_comes_out_for_each_line_in_and_nothing_else(model_paths, form):
    done = tfnmt("translate", model_paths[form], stdin=b"Hello\n\n \nBye\n")
    assert (done.returncode, done.stderr) == (0, b"")
    assert [bool(line) for line in done.stdout.split(b"\n")] == [True, False, False, True, False]


def test_an_empty_file_gives_an_empty_file(model, tmp_path):
    (tmp_path / "in").touch()
    done = tfnmt("translate", model, "--input", tmp_path / "in", "--output", tmp_path / "out")
    assert done.returncode == 0
    assert (tmp_path / "out").read_bytes() == b""


def test_files_are_read_and_written_as_named(model, sources, tmp_path):
    lines = [*sources, "Café"]
    (tmp_path / "in").write_bytes("\r\n".join(lines).encode("latin-1"))
    files = ("--input", tmp_path / "in", "--output", tmp_path / "out.gz")
    tfnmt("translate", model, *files, "--encoding", "latin-1", "--beam", 2, "--threads", 1)
    expected = as_file(Translator(model, beam=2).translate(lines))
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == expected


def test_n_best_rows_give_the_line_number_and_the_score(model, sources):
    done = tfnmt("translate", model, "--n-best", 3, stdin=as_file(sources))
    rows = [row.split("\t") for row in done.stdout.decode().splitlines()]
    assert [(int(number), text, float(score)) for number, score, text in rows] == [
        (number, text, pytest.approx(score, abs=1e-3))
        for number, found in enumerate(Translator(model).n_best(sources, 3), start=1)
        for text, score in found
    ]


def test_a_piped_line_is_answered_before_the_next_and_ctrl_c_ends_quietly(model, sources):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command("translate", model),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as process:
        for source in sources:
            process.stdin.write(as_file([source]))
            process.stdin.flush()
            assert process.stdout.readline() == as_file(Translator(model).translate([source]))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stderr.read() == b""


def test_a_bad_line_late_in_the_file_leaves_the_old_output(model, sources, tmp_path):
    (tmp_path / "in").write_bytes(as_file(sources * 10) + b"\n" * 100_000 + b"caf\xe9\n")
    (tmp_path / "out").write_text("earlier work")
    done = tfnmt("translate", model, "--input", tmp_path / "in", "--output", tmp_path / "out")
    assert done.returncode == 1
    assert b"line 100031" in done.stderr
    assert (tmp_path / "out").read_text() == "earlier work"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


def test_the_output_may_be_neither_the_input_nor_the_model(model, tmp_path):
    (tmp_path / "in").write_text("Hello\n")
    (tmp_path / "link").symlink_to("in")
    (tmp_path / "model.tflite").write_bytes(model.read_bytes())
    start = ("translate", tmp_path / "model.tflite", "--input", tmp_path / "in", "--output")
    assert b"is the input" in tfnmt(*start, tmp_path / "link").stderr
    assert b"is the model" in tfnmt(*start, tmp_path / "model.tflite").stderr
    assert (tmp_path / "in").read_text() == "Hello\n"
    assert (tmp_path / "model.tflite").read_bytes() == model.read_bytes()


def test_a_truncated_tflite_file_gives_a_one_line_error(model, tmp_path):
    content = model.read_bytes()
    (tmp_path / "half.tflite").write_bytes(content[: len(content) // 2])
    done = tfnmt("translate", tmp_path / "half.tflite", stdin=b"Hello\n")
    assert done.returncode == 1
    (message,) = done.stderr.decode().splitlines()
    assert "half.tflite" in message


def test_translating_with_a_tflite_file_imports_nothing_heavy(model):
    script = (
        "import sys; from tfnmt.commands.main import main; status = main(sys.argv[1:]);"
        "print(*sys.modules, file=sys.stderr); sys.exit(status)"
    )
    words = [sys.executable, "-c", script, "translate", str(model)]
    done = subprocess.run(words, input="Hello\n", capture_output=True, text=True, check=True)
    imported = set(done.stderr.split())
    assert "ai_edge_litert" in imported
    assert not imported & {"tensorflow", "keras", "apache_beam", "sacrebleu", "gin", "rich"}


CATALOGUE = 'msgid "The dog sees a cat"\nmsgstr ""\n\nmsgid "The cat"\nmsgstr "{}"\n'


def test_a_catalogue_is_filled_from_a_pipe_and_its_output_keeps_its_translations(model, tmp_path):
    output = tmp_path / "out.po.gz"
    output.write_bytes(gzip.compress(CATALOGUE.format("Die Mieze").encode()))
    done = tfnmt("translate", model, "--output", output, stdin=CATALOGUE.format("").encode())
    assert done.returncode == 0, done.stderr
    new, kept = polib.pofile(gzip.decompress(output.read_bytes()).decode())
    assert new.fuzzy and new.msgstr and not new.msgstr.endswith(".")
    assert (kept.fuzzy, kept.msgstr) == (False, "Die Mieze")


def test_a_read_only_catalogue_is_refused(model, tmp_path):
    output = tmp_path / "out.po"
    output.write_text(CATALOGUE.format("Die Mieze"))
    output.chmod(0o444)
    done = tfnmt("translate", model, "--output", output, stdin=CATALOGUE.format("").encode())
    assert done.returncode == 1 and b"read-only" in done.stderr
    assert output.read_text() == CATALOGUE.format("Die Mieze")


def test_another_format_is_refused_by_name_unless_lines_are_asked_for(model, tmp_path):
    (tmp_path / "page.rst").write_text("Dog\n===\nThe dog.\n")
    words = ("translate", model, "--input", tmp_path / "page.rst")
    done = tfnmt(*words)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"is reStructuredText" in done.stderr and b"--as-lines" in done.stderr
    assert tfnmt(*words, "--as-lines").stdout.count(b"\n") == 3


@pytest.mark.parametrize(
    ("source", "name", "content"),
    [
        ("The dog.\n", "de.po", CATALOGUE.format("Die Mieze").encode()),
        ("The dog.\n", "other.tflite", b"\x1c\0\0\0TFL3"),
        ("The dog.\n", "corpus.tsv", b"dog\tHund\n"),
        (CATALOGUE.format(""), "memory", b'<tmx version="1.4"/>'),
    ],
)
def test_the_output_replaces_no_file_of_another_kind(model, tmp_path, source, name, content):
    (tmp_path / "in").write_text(source)
    (tmp_path / name).write_bytes(content)
    done = tfnmt("translate", model, "--input", tmp_path / "in", "--output", tmp_path / name)
    assert done.returncode == 1 and b"choose another name" in done.stderr
    assert (tmp_path / name).read_bytes() == content
