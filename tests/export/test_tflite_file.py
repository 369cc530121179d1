"""The .tflite file as docs/tflite.md describes it."""

import dataclasses
import json
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from export import flatbuffer
from export.int8 import quantize_rows
from export.tflite import convert, write_tflite
from tests.support.echo_model import EchoRun
from tests.support.text_signature import text_client
from tfnmt import Translator, UserError
from tfnmt.runtime.backends.tflite_model import TfliteModel
from tfnmt.search.options import SearchOptions
from tfnmt.search.stepper import Hypotheses
from tfnmt.text.patterns import holds
from tfnmt.text.rules.line_rules import PLAIN_LINE

_EXPORTED = "vocabulary", "max_source_length", "profile", "load_model"


@pytest.fixture(scope="module")
def path(model_paths):
    return model_paths["tflite"]


@pytest.mark.parametrize(
    "kernels", [OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES]
)
def test_a_client_needs_only_litert_and_sentencepiece(path, transformer_run, kernels):
    with zipfile.ZipFile(path) as files:
        manifest = json.loads(files.read("tfnmt.json"))
        source, target = (
            sentencepiece.SentencePieceProcessor(model_proto=files.read(manifest[side]))
            for side in ("source", "target")
        )
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    search = interpreter.get_signature_runner("beam")

    def translate(line):
        source_ids = np.int32([[*source.encode(line), 3]])
        ids = search(source_ids=source_ids, beam=np.int32([4]), n_best=np.int32([1]))["ids"]
        return target.decode([int(piece) for piece in ids[0, 0] if piece > 3])

    lines = [line for line, *_ in transformer_run.dev_pairs()[:20]]
    pairs = zip(map(translate, lines), Translator(path).translate(lines), strict=True)
    assert sum(theirs == ours for theirs, ours in pairs) >= 18  # the kernels round differently


def test_a_tied_embedding_is_stored_once_and_as_int8(path, transformer_run):
    table = transformer_run.weights()["embeddings/target"]
    buffers = flatbuffer.unpack(path.read_bytes()).buffers
    sizes = [len(buffer.data) for buffer in buffers if buffer.data is not None]
    assert (sizes.count(table.size), sizes.count(table.nbytes)) == (1, 0)


def test_any_source_length_runs_in_any_order(path):
    model = TfliteModel(path)
    for length in 1, model.max_source_length + 1, 2, 257:
        ids, scores = model.search(np.int32([[300] * (length - 1) + [3]]), 2, 1)
        assert ids[0, 0, 0] > 3 and scores[0, 0] > -1e8


def test_a_changed_byte_among_the_weights_is_noticed(path, tmp_path):
    content = bytearray(path.read_bytes())
    content[len(content) // 8] ^= 0xFF
    (tmp_path / "changed.tflite").write_bytes(content)
    with pytest.raises(UserError, match="damaged"):
        TfliteModel(tmp_path / "changed.tflite")


def test_an_op_that_litert_lacks_is_named():
    def search(values):
        return Hypotheses(values, tf.math.zeta(values, values))

    with pytest.raises(UserError, match="built in: Zeta"):
        convert(search, [tf.TensorSpec([None], tf.float32, "values")], int8=False)


def test_an_op_version_that_the_oldest_runtime_lacks_is_named():
    def search(values):
        return Hypotheses(values, tf.cast(values, tf.bfloat16))

    with pytest.raises(UserError, match=r"2\.14 lacks: CAST version 7"):
        convert(search, [tf.TensorSpec([None], tf.float32, "values")], int8=False)


def test_the_text_signature_translates_as_translator_does(path, transformer_run):
    lines = [line for line, *_ in transformer_run.dev_pairs() if holds(line, f"^{PLAIN_LINE}$")]
    translations = [translation for translation, _ in map(text_client(path), lines[:60])]
    assert len(translations) == 60 and translations == Translator(path).translate(lines[:60])


@pytest.mark.slow
def test_a_greedy_gnmt_has_the_text_signature_too(gnmt_run, tmp_path):
    run = SimpleNamespace(
        search=dataclasses.replace(gnmt_run.search, beam=1),
        **{name: getattr(gnmt_run, name) for name in _EXPORTED},
    )
    write_tflite(run, tmp_path / "model.tflite")
    test_the_text_signature_translates_as_translator_does(tmp_path / "model.tflite", gnmt_run)


def test_a_model_that_the_text_signature_cannot_serve_is_exported_without_it(path, tmp_path):
    other = tmp_path / "model.tflite"
    write_tflite(EchoRun(search=SearchOptions(beam=1, copy_unknowns=True)), other, int8=False)
    served, unserved = (
        json.loads(zipfile.Path(p, "tfnmt.json").read_text()) for p in (path, other)
    )
    assert served["takes_text"] and not unserved["takes_text"]
    assert "copies" in unserved["takes_no_text_because"]
    assert "text" not in Interpreter(str(other)).get_signature_list()
    assert Translator(other).translate(["the dog"]) == ["the dog"]


@settings(max_examples=50, deadline=None, derandomize=True)
@given(arrays(np.float32, (3, 8), elements=st.floats(-100, 100, width=32)))
def test_rounding_costs_at_most_half_a_step_of_the_row_s_own_or_twice_the_median_scale(matrix):
    values, scales = quantize_rows(matrix)
    errors, ranges = np.abs(values * scales[:, None] - matrix).max(1), np.abs(matrix).max(1)
    is_even = ranges.max() <= 2.001 * np.median(ranges)
    assert np.all(errors <= (ranges.max() if is_even else ranges) / 253 + 1e-12)


@pytest.mark.parametrize("spread", [1, 30], ids=["even rows", "uneven rows"])
def test_int8_look_ups_and_products_match_float(spread):
    draw = np.random.default_rng(0)
    table = np.float32(draw.uniform(-1, 1, (64, 32)) * np.geomspace(1, spread, 64)[:, None])
    bias, ids = np.float32(draw.normal(0, 5, 64)), np.int32([0, 63, 7])

    def layer(ids):
        rows = tf.gather(table, ids)
        return Hypotheses(rows, tf.nn.relu(tf.matmul(rows, table, transpose_b=True) + bias))

    signature = convert(layer, [tf.TensorSpec([None], tf.int32, "ids")], int8=True)
    content = flatbuffer.pack(flatbuffer.join({"layer": signature}))
    rows, products = map(
        Interpreter(model_content=content).get_signature_runner()(ids=ids).get, Hypotheses._fields
    )
    ranges = np.abs(table).max(1)
    assert len(content) < table.nbytes
    assert np.all(np.abs(rows - table[ids]) <= ranges[ids, None] / 127)
    errors = np.abs(products - np.maximum(table[ids] @ table.T + bias, 0))
    assert np.all(errors <= 0.06 * ranges[ids, None] * ranges)
