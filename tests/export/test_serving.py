import re
import shlex
from pathlib import Path

import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from export.saved_model import adding_version
from export.serving_files import serving_commands
from export.serving_ops import check_serving_ops
from tfnmt import Translator, UserError
from tfnmt.runtime.backends.saved_model_folder import find_version


def save(function, folder):
    signature = function.get_concrete_function(tf.TensorSpec([None], tf.float32))
    tf.saved_model.save(tf.Module(), str(folder), signature)


def test_the_session_based_loader_translates_as_the_run_does(model_paths, transformer_run):
    sources = [source for source, *_ in transformer_run.dev_pairs()[:20]]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        loaded = tf.compat.v1.saved_model.load(
            session, ["serve"], str(model_paths["savedmodel"] / "1")
        )
        default = loaded.signature_def["serving_default"]
        outputs = session.run(
            {name: tensor.name for name, tensor in default.outputs.items()},
            {default.inputs["text"].name: sources},
        )
    assert {name: value.shape for name, value in outputs.items()} == {
        "translation": (20,),
        "score": (20,),
        "error": (20,),
    }
    expected = Translator(transformer_run.folder).translate(sources)
    assert [text.decode() for text in outputs["translation"]] == expected
    for name in ("serving_default", "n_best"):
        signature = loaded.signature_def[name]
        for tensor in [*signature.inputs.values(), *signature.outputs.values()]:
            assert tensor.tensor_shape.dim[0].size == -1, "Serving batches along this dimension"


def test_an_op_that_serving_lacks_is_named_even_inside_a_loop(tmp_path):
    def step(x):
        return [tf.ensure_shape(tf.numpy_function(abs, [x], tf.float32), [None])]

    save(tf.function(lambda x: tf.while_loop(lambda x: x[0] < 0, step, [x])), tmp_path)
    with pytest.raises(UserError, match=r"lacks the op PyFunc$"):
        check_serving_ops(tmp_path)


def test_xla_compilation_is_refused(tmp_path):
    save(tf.function(lambda x: x + 1, jit_compile=True), tmp_path)
    with pytest.raises(UserError, match="XLA"):
        check_serving_ops(tmp_path)


def test_an_attribute_newer_than_serving_is_named(tmp_path):
    save(tf.function(lambda x: tf.tanh(x)), tmp_path)
    check_serving_ops(tmp_path)
    saved = saved_model_pb2.SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes())
    for function in saved.meta_graphs[0].graph_def.library.function:
        for node in function.node_def:
            if node.op == "Tanh":
                node.attr["approximate"].b = True
    (tmp_path / "saved_model.pb").write_bytes(saved.SerializeToString())
    with pytest.raises(UserError, match="the attribute approximate of Tanh"):
        check_serving_ops(tmp_path)


def test_each_export_adds_a_version_and_keeps_tuned_configs(tmp_path):
    base = tmp_path / "served"
    for number in range(1, 12):
        with adding_version(base) as version:
            (version / "saved_model.pb").touch()
            assert not (base / str(number)).exists()
        assert find_version(base) == base / str(number)
        if number == 1:
            assert "max_batch_size" in (base / "batching.config").read_text()
            (base / "batching.config").write_text("tuned")
    assert (base / "batching.config").read_text() == "tuned"


def test_a_failed_first_export_leaves_no_folder(tmp_path):
    with pytest.raises(UserError), adding_version(tmp_path / "served"):
        raise UserError("unsound")
    assert list(tmp_path.iterdir()) == []


def test_the_docker_line_survives_an_awkward_folder_name(tmp_path):
    base = tmp_path / "my model's $(name)"
    docker, _ = serving_commands(base)
    assert f"{base}:/models/tfnmt:ro" in shlex.split(docker)


def test_the_docs_give_the_printed_flags(tmp_path):
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    documented = re.search(r"(?s)docker run.*?\n\n", page)[0].replace("\\\n", " ")
    printed, _ = serving_commands(tmp_path / "served")
    assert shlex.split(documented.replace("$PWD", str(tmp_path))) == shlex.split(printed)
    assert "--rest_api_timeout_in_ms=2147483647" in printed
