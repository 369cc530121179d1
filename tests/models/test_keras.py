"""Every model as a `keras.Model`."""

import functools
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.support.small_models import (
    PIECES,
    TRANSLATIONS,
    VARIANTS,
    disturb,
    padded,
    small_model,
    teacher_forced,
)
from tfnmt.config.bindings import read_bindings
from tfnmt.config.recipe import Recipe
from tfnmt.layers.base import Layer
from tfnmt.layers.embeddings import VocabularySizes
from tfnmt.layers.linear import Linear
from tfnmt.models.elmo import Elmo
from tfnmt.models.ensemble import Ensemble
from tfnmt.models.transformer import Transformer
from tfnmt.text.special_ids import END, START, TERM_FLAG

ROOT = Path(__file__).parents[2]
SIZES = VocabularySizes(len(PIECES), len(PIECES), True, PIECES, PIECES, TRANSLATIONS)
PAIRS = [([5, 6, 7 + TERM_FLAG, 8], [9, 10]), ([11], [4, 12, 13, 5])]
LISTS = {
    "source_ids": [[*source, END] for source, _ in PAIRS],
    "target_ids": [[START, *target] for _, target in PAIRS],
}
INPUTS = {name: padded(rows) for name, rows in LISTS.items()}
LABELS = padded([[*target, END] for _, target in PAIRS])
close = functools.partial(np.testing.assert_allclose, atol=2e-4)


def documented_model():
    return runpy.run_path(str(ROOT / "examples/bag_of_words.py"))["BagOfWords"](SIZES, width=12)


MODELS = [*VARIANTS, "ensemble", "documented"]


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    if request.param == "ensemble":
        return Ensemble([small_model("transformer"), small_model("rnn-dot")])
    if request.param == "documented":
        return documented_model()
    return small_model(request.param)


def test_a_call_gives_each_pair_s_own_logits(model):
    logits = model(LISTS)
    assert isinstance(model, keras.Model) and logits.shape == (2, 5, len(PIECES))
    for row, (source, target) in zip(logits, PAIRS, strict=True):
        close(row[: len(target) + 1], teacher_forced(model, source, target)[0])
    close(model({name: ids.astype(np.int64) for name, ids in INPUTS.items()}), logits)


def test_a_saved_model_has_the_same_weights_and_logits(model, tmp_path):
    model.save(tmp_path / "m.keras")
    loaded = keras.saving.load_model(tmp_path / "m.keras", safe_mode=True)
    assert type(loaded) is type(model) and loaded.get_config() == model.get_config()
    assert [(name, weight.trainable) for name, weight in loaded.named_weights().items()] == [
        (name, weight.trainable) for name, weight in model.named_weights().items()
    ]
    np.testing.assert_array_equal(loaded(INPUTS), model(INPUTS))


@pytest.mark.parametrize(
    "overlay", sorted(ROOT.glob("configs/parts/*")), ids=lambda path: path.stem
)
def test_a_recipe_s_model_is_rebuilt_from_its_config(overlay):
    base = "transformer" if overlay.stem == "alignment_head" else "rnn_search_plain"
    model = Recipe(read_bindings([ROOT / f"configs/{base}.gin", overlay])).check_model()
    rebuilt = keras.models.model_from_json(model.to_json())
    rebuilt.set_weights(model.get_weights())
    inputs = {"source_ids": [[4, 5, 6, END]], "target_ids": [[START, 7]]}
    np.testing.assert_array_equal(rebuilt(inputs), model(inputs))


def test_every_layer_has_a_call_and_is_rebuilt_from_its_config(model):
    for kind, layer in {type(layer): layer for layer in model._flatten_layers()}.items():
        assert isinstance(layer, Layer) and kind.call is not keras.Layer.call
        rebuilt = kind.from_config(json.loads(json.dumps(layer.get_config())))
        assert [w.shape for w in rebuilt.weights] == [w.shape for w in layer.weights]


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(m, marks=() if m in ("gnmt", "documented") else pytest.mark.slow)
        for m in ("gnmt", "documented", "transformer", "domain", "rnn-everything", "bidirectional")
    ],
    indirect=True,
)
@pytest.mark.filterwarnings("ignore:Gradients do not exist")
def test_fit_lowers_the_loss_on_batches_of_any_shape(model):
    keras.utils.set_random_seed(0)
    model = type(model).from_config(model.get_config())
    shapes = tf.nest.map_structure(lambda _: tf.TensorSpec([None] * 2, tf.int32), (INPUTS, LABELS))
    first = tf.nest.map_structure(lambda ids: ids[1:, :4], (INPUTS, LABELS))
    data = tf.data.Dataset.from_generator(
        lambda: [first, (INPUTS, LABELS)], output_signature=shapes
    )
    model.compile(keras.optimizers.SGD(0.5, clipnorm=1.0))
    losses = model.fit(data.repeat(), epochs=3, steps_per_epoch=10, shuffle=False, verbose=0)
    assert losses.history["loss"][-1] < 0.8 * losses.history["loss"][0]


@pytest.mark.parametrize("loss", [None, "sparse_categorical_crossentropy"])
def test_the_loss_and_metrics_are_means_over_the_real_tokens(loss):
    model = small_model("transformer")
    logits = model(INPUTS).numpy()[LABELS > 0]
    labels = LABELS[LABELS > 0]
    expected = np.logaddexp.reduce(logits, 1) - logits[range(len(labels)), labels]
    metric = keras.metrics.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(loss=loss, metrics=[metric])
    close(model.evaluate(INPUTS, LABELS, verbose=0), [expected.mean()] * 2)


def test_a_fitted_model_is_saved_with_its_optimiser(tmp_path):
    model = documented_model()
    names = list(model.named_weights())
    model.compile()
    model.fit(INPUTS, LABELS, epochs=2, verbose=0)
    model.save(tmp_path / "m.keras")
    loaded = keras.saving.load_model(tmp_path / "m.keras")
    assert loaded.optimizer.iterations == 2
    assert list(loaded.named_weights()) == names
    close(loaded.predict(LISTS, verbose=0), model(INPUTS))


def test_dropout_is_new_in_each_training_call_also_in_a_graph():
    model = small_model("transformer", dropout=0.3)
    call = tf.function(lambda: model(INPUTS, training=True))
    assert np.abs(call() - call()).max() > 0.1
    np.testing.assert_array_equal(model(INPUTS), model(INPUTS, training=False))


def test_a_model_can_stand_in_a_functional_one():
    model, inputs = (
        small_model("transformer"),
        {n: keras.Input([None], dtype="int32", name=n) for n in INPUTS},
    )
    outer = keras.Model(inputs, keras.ops.log_softmax(model(inputs)))
    close(outer(INPUTS), tf.nn.log_softmax(model(INPUTS)))


def test_the_summary_names_layers_by_their_role_and_counts_their_weights():
    model, lines = small_model("rnn-everything"), []
    model.summary(print_fn=lines.append)
    text = "".join(lines)
    assert re.search(rf"readout \(Linear\) .* {3 * 16 * 16 + 16} ", text) and "unbuilt" not in text
    assert f"Total params: {sum(w.numpy().size for w in model.weights):,}" in text
    assert "summary/kernel" in model.named_weights()  # as version-1 checkpoints have it


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (INPUTS["source_ids"], "must be a dict"),
        ({"source_ids": [[4, END]]}, r"received \['source_ids'\]"),
        ({"source_ids": [4, END], "target_ids": [[START]]}, r"source_ids must be \[batch, length"),
    ],
)
def test_a_wrong_input_is_named(inputs, message):
    with pytest.raises(ValueError, match=message):
        small_model("transformer")(inputs)


def test_a_subclass_that_passes_its_arguments_on_is_saved_too(tmp_path):
    class Tempered(Transformer):
        def __init__(self, *args, temperature=1.0, **kwargs):
            super().__init__(*args, **kwargs)
            self.temperature, self.layers_ = temperature, [Linear(2, 2)]

        def compute_logits(self, *args):
            return super().compute_logits(*args) / self.temperature

    model = Tempered(SIZES, 8, temperature=2.0, encoder_layers=1, decoder_layers=1)
    model.save(tmp_path / "m.keras")
    np.testing.assert_array_equal(
        keras.saving.load_model(tmp_path / "m.keras")(LISTS), model(LISTS)
    )
    assert "layers/0/kernel" in model.named_weights()


LOAD = """
import sys
{imports}
import numpy as np
for name in sys.argv[1:]:
    np.save(name, keras.saving.load_model(name)({inputs}))
"""


@pytest.mark.parametrize(
    "imports",
    ["import tfnmt\nassert 'keras' not in sys.modules\nimport keras", "import keras, tfnmt"],
    ids=["tfnmt first", "keras first"],
)
def test_a_fresh_process_loads_models_after_importing_tfnmt(imports, tmp_path):
    elmo = Elmo(SIZES, 8)
    disturb(elmo)
    models = [small_model("rnn-dot"), Ensemble([small_model("domain"), small_model("gnmt")]), elmo]
    paths = [tmp_path / f"{number}.keras" for number in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        model.save(path)
    code = LOAD.format(imports=imports, inputs=LISTS)
    subprocess.run([sys.executable, "-c", code, *paths], check=True, cwd=ROOT)
    for model, path in zip(models, paths, strict=True):
        close(np.load(f"{path}.npy"), model(LISTS))
