"""prepare, align and terms on an S3 server."""

import gzip
import logging
import os
import sys
from pathlib import Path

import pytest

import tfnmt
from tests.support.corpora import generated_pairs, write_pairs
from tests.support.s3_server import KEY_ID, SECRET
from tfnmt.commands.main import main
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError

PAIRS = generated_pairs(120)


def run_jobs(folder, *flags):
    files = [f"{folder}/train.src", f"{folder}/train.tgt"]
    for words in [
        ["prepare", "--train", *files, "--out", f"{folder}/data"],
        ["align", "--data", f"{folder}/data", "--iterations", "1", "--out", f"{folder}/links"],
        ["terms", "--text", files[0], "--out", f"{folder}/terms.tsv"],
    ]:
        assert main([*words, "--", *flags]) == 0


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def error_of(capsys, *words):
    assert main(list(words)) == 1
    output = capsys.readouterr()
    assert KEY_ID not in output.err and SECRET not in output.err and "Traceback" not in output.err
    (error,) = [line for line in output.err.splitlines() if "error" in line]
    assert output.err.endswith(f"{error}\n")
    return error


@pytest.fixture
def text(tmp_path):
    return write_pairs(tmp_path, "train", PAIRS)


def test_the_jobs_give_the_local_results_and_show_no_key(
    bucket, only_options, text, tmp_path, capsys, caplog
):
    caplog.set_level(logging.INFO)
    for name, content in files_in(tmp_path).items():
        bucket.put(f"my [v2] set/{name}", content)
    run_jobs(tmp_path)
    run_jobs(f"{bucket.url}/my [v2] set", *only_options, f"--temp_location={bucket.url}/tmp")
    assert any("/tmp/tfnmt-" in path for _, path, *_ in bucket.requests)
    assert bucket.contents() == {f"my [v2] set/{n}": c for n, c in files_in(tmp_path).items()}
    shown = "".join(capsys.readouterr()) + caplog.text
    assert KEY_ID not in shown and SECRET not in shown


def test_a_rerun_reuses_or_replaces_the_folder_but_not_other_files(bucket, text, capsys):
    words = ["prepare", "--train", *text, "--out", f"{bucket.url}/data/"]
    bucket.put("data/", b"")  # as a web console makes a folder
    assert main(words) == 0
    first = bucket.contents()
    bucket.requests.clear()
    assert main(words) == 0
    assert {method for method, *_ in bucket.requests} == {"GET", "HEAD"}
    assert main([*words, "--seed", "1"]) == 0
    second = bucket.contents()
    assert len(second) == len(first) and second.keys() != first.keys()
    bucket.put("data/notes.txt", b"mine")
    assert "it holds notes.txt" in error_of(capsys, *words)
    assert "whole bucket" in error_of(capsys, *words[:-1], bucket.url)
    terms = ["terms", "--text", text[0], "--out", f"{bucket.url}/data/notes.txt"]
    assert "exists" in error_of(capsys, *terms)
    assert bucket.contents() == second | {"data/notes.txt": b"mine"}


def test_a_folder_of_compressed_tables_is_read_with_or_without_a_slash(bucket, tmp_path):
    table = "".join(f"{source}\t{target}\n" for source, target in [("en", "de"), *PAIRS])
    bucket.put("tables/a.tsv.gz", gzip.compress(table.encode()))
    bucket.put("tables/.hidden/b.tsv", b"\xff")
    bucket.put("tables-old/c.tsv", b"\xff")
    for folder in ("tables", "tables/"):
        words = ["--train", f"{bucket.url}/{folder}", "--out", str(tmp_path / "data")]
        assert main(["prepare", *words]) == 0
        assert PreparedData.open(tmp_path / "data").pair_count > 100


@pytest.mark.parametrize("replacing", [False, True])
def test_a_folder_whose_upload_broke_off_is_not_taken_for_whole(bucket, text, capsys, replacing):
    out = f"{bucket.url}/data"
    words = ["prepare", "--train", *text, "--out", out]
    if replacing:
        assert main([*words, "--seed", "1"]) == 0
    bucket.dies_at = lambda method, path: method == "PUT" and "target.model" in path
    assert error_of(capsys, *words).endswith("does not answer")
    bucket.revive()
    with pytest.raises(UserError, match="has not ended"):
        PreparedData.open(out)
    assert main(words) == 0
    data = PreparedData.open(out)
    assert bucket.contents() == {f"data/{n}": c for n, c in files_in(data.folder).items()}
    folder = data.folder
    del data
    assert not folder.exists()


def test_a_server_that_dies_under_a_worker_gives_a_line_and_the_rerun_tidies_up(
    bucket, text, tmp_path, capsys
):
    words = ["prepare", "--train", *text, "--out", str(tmp_path / "data")]
    words += ["--", f"--temp_location={bucket.url}/tmp"]
    bucket.dies_at = lambda method, path: method == "GET" and "regroup" in path
    assert error_of(capsys, *words).endswith("does not answer")
    bucket.revive()
    assert bucket.contents() and not (tmp_path / "data").exists()
    assert main(words) == 0
    assert not bucket.contents()


def test_a_wrong_key_is_told_before_the_work(bucket, text, capsys, monkeypatch):
    monkeypatch.setattr("moto.settings.INITIAL_NO_AUTH_ACTION_COUNT", 0)  # It now checks keys.
    error = error_of(capsys, "prepare", "--train", *text, "--out", f"{bucket.url}/data")
    assert "refused the key (InvalidAccessKeyId)" in error and len(bucket.requests) <= 2


@pytest.mark.parametrize(
    ("out", "flags", "message"),
    [
        ("s3://absent/data", [], "there is no such bucket"),
        (f"s3://{KEY_ID}:{SECRET}/x@absent/data", [], "must not hold a key"),
        ("s3://absent/data", [f"--s3_secret_key={SECRET}"], "unknown option --s3_secret_key;"),
        ("s3://absent/data", ["--s3_endpoint_url="], "needs a value"),
        ("s3://absent/data", ["--s3_endpoint_url=127.0.0.1"], "must be a URL"),
        ("s3://absent/data", [f"--s3_access_key_id={KEY_ID}"], "half of the key"),
        (
            "s3://absent/data",
            [f"--s3_access_key_id={KEY_ID}\nx", f"--s3_secret_access_key={SECRET}"],
            "stray character",
        ),
    ],
)
def test_a_slip_gives_one_line(bucket, text, capsys, out, flags, message):
    assert message in error_of(capsys, "align", "--train", *text, "--out", out, "--", *flags)


def test_a_missing_key_or_extra_is_named(bucket, only_options, text, capsys, monkeypatch):
    words = ["terms", "--text", text[0], "--out", f"{bucket.url}/terms.tsv"]
    assert "no key was found" in error_of(capsys, *words, "--", only_options[0])
    monkeypatch.setitem(sys.modules, "boto3", None)
    assert "pip install '.[s3]'" in error_of(capsys, *words, "--", *only_options)


def test_python_gets_results_that_it_can_read_and_that_show_no_key(bucket, only_options):
    given = {"beam_options": only_options}
    data = tfnmt.prepare(PAIRS, out=Path(f"{bucket.url}/data"), **given)
    assert os.fspath(data) == f"{bucket.url}/data" and data.dev_pairs()
    alignment = tfnmt.align(data=data, out=f"{bucket.url}/links", iterations=1, **given)
    assert len(list(alignment.links())) == data.pair_count == data.report["pairs_kept"]
    assert SECRET not in repr((data, alignment))
