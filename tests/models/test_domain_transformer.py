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
from tfnmt.models.base import source_features
from tfnmt.text.special_ids import END, START, TERM_FLAG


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
