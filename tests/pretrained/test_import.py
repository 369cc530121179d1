"""`tfnmt import` on tiny folders. test_against_transformers.py checks the arithmetic."""

import json
import shutil

import httpx2
import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import sentencepiece
from huggingface_hub import errors
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.published_models import PAIRS, TASKS, write_marian, write_t5
from tfnmt.commands.main import main
from tfnmt.pretrained.importing import import_model
from tfnmt.text.normalize import normalize

REVISION = "0123456789abcdef"


def test_t5_reads_its_own_pieces_after_the_prefix_of_the_language(t5_folder, tmp_path):
    vocabulary = import_model(t5_folder, tmp_path / "run").vocabulary
    assert vocabulary.languages == ("de", "fr")
    original = sentencepiece.SentencePieceProcessor(str(t5_folder / "spiece.model"))
    for (source, _), code in zip(PAIRS, ["de", "fr"] * 20, strict=False):
        ids = vocabulary.language_ids(code) + vocabulary.source.encode(source)
        expected = original.encode(TASKS[code] + source, out_type=str)
        assert [vocabulary.source.piece(number) for number in ids] == expected


@settings(max_examples=50, deadline=None, derandomize=True)
@given(text=st.text(st.characters(exclude_categories=["Cs"])))
def test_an_imported_vocabulary_spells_any_text(t5_run, marian_run, text):
    for tokenizer in t5_run.vocabulary.source, marian_run.vocabulary.target:
        assert tokenizer.decode(tokenizer.encode(text)) == normalize(text)


@pytest.mark.parametrize("separate", [False, True])
def test_marians_rows_follow_its_json_files(tmp_path, separate):
    folder = write_marian(tmp_path / "model", separate=separate)
    run = import_model(folder, tmp_path / "run")
    ids = json.loads((folder / f"{'target_' * separate}vocab.json").read_text())
    bias = safetensors.numpy.load_file(folder / "model.safetensors")["final_logits_bias"][0]
    target, ours = run.vocabulary.target, run.weights()["output_bias"]
    original = sentencepiece.SentencePieceProcessor(str(folder / "target.spm"))
    for _, text in PAIRS[:40]:
        pieces = [*original.encode(text, out_type=str), "</s>"]
        assert list(ours[[*target.encode(text), 3]]) == [bias[ids[piece]] for piece in pieces]


def test_marians_tags_are_its_languages(tmp_path):
    tags = ">>fra<<", ">>pt_BR<<", ">>spa<<"
    folder = write_marian(tmp_path / "model", ("en", "ROMANCE"), tags)
    every = import_model(folder, tmp_path / "every").vocabulary
    assert every.languages == ("es", "fr", "pt-br")
    assert every.language_ids("pt") == [every.source.ids[">>pt_BR<<"]]
    one = import_model(folder, tmp_path / "one", ["en", "fr"]).vocabulary
    assert one.language_ids(None) == [one.source.ids[">>fra<<"]]


@pytest.mark.parametrize("sources", ["ROMANCE", "roa", "mul", "fr+es"])
def test_a_group_of_source_languages_takes_a_member(tmp_path, sources):
    folder = write_marian(tmp_path / "model", (sources, "en"))
    assert import_model(folder, tmp_path / "run", ["fr", "en"]).vocabulary.languages == ("en",)


def test_shards_of_bfloat16_give_the_same_weights(tmp_path):
    folder = write_t5(tmp_path / "model", gated=True)
    whole = import_model(folder, tmp_path / "whole").weights()
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    files = {name: f"{number % 2}.safetensors" for number, name in enumerate(tensors)}
    for file in set(files.values()):
        own = {n: x.astype(ml_dtypes.bfloat16) for n, x in tensors.items() if files[n] == file}
        safetensors.numpy.save_file(own, folder / file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    for name, weight in import_model(folder, tmp_path / "sharded").weights().items():
        np.testing.assert_allclose(weight, whole[name], rtol=0.01, atol=0.001)


@pytest.fixture
def hub(t5_folder, tmp_path, monkeypatch):
    """Stands for Hugging Face, with the tiny T5 as org/tiny. Lists what was asked of it."""
    snapshot, asked = shutil.copytree(t5_folder, tmp_path / "snapshots" / REVISION), []
    absent = httpx2.Response(404, request=httpx2.Request("HEAD", "http://hub.invalid"))

    def download(name, file, revision):
        asked.append((file, revision))
        if name == "org/unreachable":
            raise errors.LocalEntryNotFoundError("no connection\nand more")
        if name != "org/tiny":
            raise errors.RepositoryNotFoundError("absent", response=absent)
        if not (snapshot / file).exists():
            raise errors.RemoteEntryNotFoundError("absent", response=absent)
        return str(snapshot / file)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_a_download_keeps_to_one_revision_which_info_shows(hub, tmp_path, capsys):
    assert main(["import", "org/tiny", "--out", str(tmp_path / "run")]) == 0
    assert {revision for _, revision in hub[1:]} == {REVISION}
    assert main(["info", str(tmp_path / "run")]) == 0
    assert f"name org/tiny, revision {REVISION}, licence apache-2.0" in capsys.readouterr().out


def with_config(**changes):
    def change(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))

    return change


def cut_short(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:99])


def refusal(capsys, tmp_path, *words):
    assert main(["import", *map(str, words), "--out", str(tmp_path / "runs" / "run")]) == 1
    assert not (tmp_path / "runs").exists()
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (with_config(model_type="m2m_100"), "of the type 'm2m_100'; tfnmt imports 't5' and"),
        (with_config(task_specific_params=None), "names no translation task"),
        (with_config(feed_forward_proj="mish"), "the activation 'mish' is none of"),
        (with_config(num_layers=2), "lacks 'encoder.block.1."),
        (with_config(d_ff=32), "is (24, 16) there and (32, 16) here"),
        (with_config(d_model="wide"), "do not fit together"),
        (cut_short("config.json"), "config.json of"),
        (cut_short("spiece.model"), "not a SentencePiece model"),
        (cut_short("model.safetensors"), "is damaged"),
        (lambda folder: (folder / "spiece.model").unlink(), "has no spiece.model"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "save_pretrained"),
    ],
)
def test_a_bad_folder_gets_one_line_and_leaves_nothing(
    t5_folder, tmp_path, capsys, damage, message
):
    damage(folder := shutil.copytree(t5_folder, tmp_path / "model"))
    assert message in refusal(capsys, tmp_path, folder)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("org/tiny --languages en pl", "does not translate en into pl, but en into de, fr"),
        ("org/tiny --languages de en", "does not translate de into en"),
        ("org/absent", "neither a folder nor a model that Hugging Face lets you download"),
        ("org/unreachable", "could not download the config.json of org/unreachable: no connection"),
        ("./a/b/c", "neither a folder nor a name"),
    ],
)
def test_a_bad_request_is_refused_before_any_weights_are_fetched(
    hub, tmp_path, capsys, words, message
):
    assert message in refusal(capsys, tmp_path, *words.split())
    assert "model.safetensors" not in dict(hub)


def test_an_existing_folder_is_left_alone(t5_folder, t5_run, capsys):
    assert main(["import", str(t5_folder), "--out", str(t5_run.folder)]) == 1
    assert main(["train", "--run", str(t5_run.folder)]) == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "name a new folder" in first and "give it as --init-from" in second
    assert {path.name for path in t5_run.folder.iterdir()} - {"train.lock"} == {
        *("config.gin", "dev.json", "run.json", "vocabulary", "weights.npz")
    }
