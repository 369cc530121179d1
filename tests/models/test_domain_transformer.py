import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.support.formulas import close
from tests.support.small_models import (
    PIECES,
    VARIANTS,
    small_model,
    target_features,
    teacher_forced,
)
from tfnmt.layers.embeddings import VocabularySizes
from tfnmt.layers.noise import Noise
from tfnmt.models.base import source_features
from tfnmt.text.special_ids import END, START, TERM_FLAG
from tfnmt.text.term_flags import FIRST_ENTRY, flag_of


@pytest.mark.parametrize("kind", ["average", "highway", "gate", "linear"])
def test_a_new_model_ignores_the_terms_but_can_learn_to_read_them(kind):
    sizes = VocabularySizes(len(PIECES), len(PIECES), True, PIECES, PIECES)
    model, flagged = VARIANTS["domain"](sizes, fusion=kind), [4, 5 + TERM_FLAG]
    close(teacher_forced(model, [4, 5], [6])[0], teacher_forced(model, flagged, [6])[0])
    with tf.GradientTape() as tape:
        memory = model.encode(source_features(tf.constant([[*flagged, END]])))
        logit = model.decode(target_features([[START]]), memory, None).logits[0, 0, 0, 6]
    inlets = [block.term_attention.merge.kernel.value for block in (*model.encoder, *model.decoder)]
    assert all(np.abs(gradient).max() > 0 for gradient in tape.gradient(logit, inlets))


def test_the_term_encoder_reads_the_terms_in_order_and_nothing_else():
    model, (a, b) = small_model("domain"), (7 + TERM_FLAG, 9 + TERM_FLAG)

    def encoded(*ids):
        rows, _ = model.encode_terms(source_features(tf.constant([[*ids, END]])), None)
        return rows.numpy()[[piece >= TERM_FLAG or piece == END for piece in (*ids, END)]]

    close(encoded(4, a, 5, 6, b, 4), encoded(a, b))
    assert np.abs(encoded(a, b)[0] - encoded(b, a)[1]).max() > 0.01


@pytest.mark.parametrize("ablation", ["terms_in_encoder", "terms_in_decoder"])
def test_an_ablation_takes_the_terms_out_of_its_own_side_only(ablation):
    model, sources = small_model("domain", **{ablation: False}), ([4, 5], [4, 5 + TERM_FLAG])
    keys = [model.encode(source_features(tf.constant([[*ids, END]])))["keys_0"] for ids in sources]
    logits = [teacher_forced(model, ids, [6])[0] for ids in sources]
    assert np.allclose(*keys) == (ablation == "terms_in_encoder")
    assert np.isfinite(logits).all() and not np.allclose(*logits, atol=1e-3)
    assert any(
        "term_attention" in n and n.startswith("decoder") for n in model.named_weights()
    ) == (ablation == "terms_in_encoder")


@pytest.mark.parametrize("ablation", [{}, {"terms_in_encoder": False}, {"terms_in_decoder": False}])
def test_a_translation_is_read_and_an_entry_without_one_is_a_plain_term(ablation):
    model = small_model("domain", **ablation)
    plain, translated, untranslated, unknown = (
        teacher_forced(model, [4, 5 + flag_of(mark)], [6])[0]
        for mark in (1, FIRST_ENTRY, FIRST_ENTRY + 2, FIRST_ENTRY + 99)
    )
    close(plain, untranslated)
    close(plain, unknown)
    assert np.abs(plain - translated).max() > 0.01


def test_dropout_hides_whole_translations_in_training_only():
    layer = small_model("domain", translation_dropout=0.5).translations
    marks = tf.fill([1, 3], FIRST_ENTRY)
    whole = layer.pieces_of(marks, None).numpy()
    drawn = [layer.pieces_of(marks, Noise(tf.constant(seed))).numpy() for seed in range(20)]
    assert whole.all() and {pieces.sum() for pieces in drawn} == {0, whole.sum()}


@pytest.mark.slow
def test_it_learns_to_write_translations_that_training_never_showed():
    """Every term is the same source piece, so only its entry tells its two target pieces."""
    keras.utils.set_random_seed(1)
    random = np.random.default_rng(0)
    translations = random.integers(10, 100, (300, 2))
    sizes = VocabularySizes(100, 100, True, term_translations=translations.tolist())
    model = VARIANTS["domain"](sizes, width=32, decoder_layers=1, translation_dropout=0.0)

    def pairs(entries):
        count = len(entries)
        words, (ends, starts) = random.integers(5, 10, count), np.full((2, count), [[END], [START]])
        sources = np.stack([4 + flag_of(FIRST_ENTRY + entries), words, ends], 1)
        targets = np.column_stack([starts, words, translations[entries], ends])
        return {"source_ids": sources, "target_ids": targets[:, :-1]}, targets[:, 1:]

    model.compile(keras.optimizers.Adam(0.01), jit_compile=False)
    model.fit(*pairs(random.integers(200, size=32 * 80)), batch_size=32, verbose=0)
    inputs, labels = pairs(np.arange(200, 300))
    assert (np.argmax(model(inputs), 2) == labels).all(1).mean() > 0.9
