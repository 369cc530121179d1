"""The .tflite file as docs/tflite.md describes it."""

import json
import zipfile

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
from tfnmt import Translator, UserError
from tfnmt.runtime.backends.tflite_model import TfliteModel
from tfnmt.search.stepper import Hypotheses


@pytest.fixture(scope="module")
def path(transformer_run, tmp_path_factory):
    path = tmp_path_factory.mktemp("tflite") / "model.tflite"
    write_tflite(transformer_run, path)
    return path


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


@settings(max_examples=50, deadline=None, derandomize=True)
@given(arrays(np.float32, (3, 8), elements=st.floats(-100, 100, width=32)))
def test_rounding_costs_at_most_half_a_step_of_the_row_s_own_scale(matrix):
    values, scales = quantize_rows(matrix)
    errors = np.abs(values * scales[:, None] - matrix).max(1)
    assert np.all(errors <= np.abs(matrix).max(1) / 253 + 1e-12)
