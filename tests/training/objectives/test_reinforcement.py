import itertools
import types

import numpy as np
import pytest
import sacrebleu
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.small_models import PIECES, small_model, target_features
from tests.support.training import bind_arguments, one_row_of
from tfnmt.commands.main import main
from tfnmt.data.dev_set import DevPair
from tfnmt.evaluation.rewards import gleu, reward_function
from tfnmt.models.base import source_features
from tfnmt.runs.checkpoints import read_checkpoint
from tfnmt.runs.run import Run
from tfnmt.text.special_ids import END, START
from tfnmt.training.objectives import Step
from tfnmt.training.objectives.reinforcement import Reinforce

SENTENCES = st.lists(
    st.sampled_from(["Der", "Hund", "läuft", "schnell", "nicht.", "3,5"]), min_size=1, max_size=8
).map(" ".join)
seeded = settings(max_examples=50, deadline=None, derandomize=True)


@seeded
@given(st.lists(SENTENCES, min_size=1, max_size=3), SENTENCES)
def test_the_rewards_of_detokenised_pieces_are_sacrebleu_s_scores(sample_data, texts, reference):
    pieces = sample_data.vocabulary.target
    decoded = [pieces.decode([*pieces.encode(text), END, 0]) for text in texts]
    for name, theirs in ("bleu", sacrebleu.sentence_bleu), ("chrf", sacrebleu.sentence_chrf):
        expected = [theirs(text, [reference]).score / 100 for text in texts]
        assert reward_function(name, [reference])(decoded, reference) == pytest.approx(expected)


@seeded
@given(SENTENCES.map(str.split), SENTENCES.map(str.split))
def test_gleu_is_the_smaller_of_precision_and_recall(hypothesis, reference):
    found, wanted = (
        [words[i:j] for i, j in itertools.combinations(range(len(words) + 1), 2) if j - i <= 4]
        for words in (hypothesis, reference)
    )
    left = wanted.copy()
    matches = sum(gram in left and not left.remove(gram) for gram in found)
    assert gleu(hypothesis, reference) == pytest.approx(
        min(matches / len(found), matches / len(wanted))
    )


def test_the_sampled_gradient_is_the_exact_one_of_the_expected_reward():
    model, reference, temperature = small_model("transformer", PIECES[:6]), [4, 5], 0.8
    weights = [weight.value for weight in model.trainable_weights]

    def decode(ids):
        return " ".join(PIECES[piece] for piece in ids if piece > END)

    def flat(gradients):
        return np.concatenate([tf.reshape(tf.convert_to_tensor(part), [-1]) for part in gradients])

    # Few samples of each sentence, so that a biased baseline would show.
    objective = Reinforce("gleu", samples=2, likelihood_weight=0, temperature=temperature)
    tokenizer = types.SimpleNamespace(decode=decode, is_lossless=True)
    data = types.SimpleNamespace(
        vocabulary=types.SimpleNamespace(target=tokenizer), dev_pairs=lambda: [DevPair("a", "a")]
    )
    objective.adapt(model, data)
    one = one_row_of([([4], reference)], 3)
    batches = [objective.prepare(model, one, seed) for seed in range(1500)]
    with tf.GradientTape() as tape:
        batch = tf.nest.map_structure(lambda *rows: tf.concat(rows, 0), *batches)
        loss = objective.loss(model, batch, Step(tf.constant(0), tf.constant(0.0)))
        mean_loss = loss.total / loss.weight
    sampled = flat(tape.gradient(mean_loss, weights))

    ended = [[*ids, END] for size in (1, 2) for ids in itertools.product([4, 5], repeat=size)]
    with tf.GradientTape() as tape:
        memory, expected = model.encode(source_features(tf.constant([[4, END]]))), 0
        for ids in [*ended, *map(list, itertools.product([4, 5], repeat=3))]:
            logits = model.decode(target_features([[START, *ids[:-1]]]), memory, None).logits[0, 0]
            chance = 1
            for time, piece in enumerate(ids):
                allowed = [4, 5] if time == 0 else [END, 4, 5]
                chance *= tf.nn.softmax(tf.gather(logits[time], allowed) / temperature)[
                    allowed.index(piece)
                ]
            expected -= chance * gleu(decode(ids).split(), decode(reference).split())
    exact = flat(tape.gradient(expected, weights))
    assert float(mean_loss) == pytest.approx(float(expected), abs=0.02)
    assert np.linalg.norm(sampled - exact) < 0.15 * np.linalg.norm(exact)


def test_a_run_that_only_does_harm_hands_back_its_starting_weights(transformer_run, tmp_path):
    harm = ["Training.learning_rate = 0.3", "Training.warmup_steps = 1", "Reinforce.samples = 2"]
    small = [
        "Training.row_lengths = [48]",
        "Validation.final_sentences = 40",
        "Validation.sentences = 0",
    ]
    words = ["--init-from", transformer_run.folder, "--run", tmp_path, "--steps", 3, "--no-export"]
    assert (
        main(
            [
                "train",
                "--config",
                "configs/rl.gin",
                *map(str, words),
                *bind_arguments(*harm, *small),
            ]
        )
        == 0
    )
    run = Run.open(tmp_path)
    assert read_checkpoint(run.chosen_weights).metadata["chosen"] == "starting"
    np.testing.assert_equal(run.weights(), transformer_run.weights())
    name = "embeddings/target"
    assert not np.array_equal(run.checkpoints.newest().weights[name], run.weights()[name])


def test_rl_from_nothing_is_refused(tmp_path, capsys):
    configs = ["--config", "configs/transformer.gin", "--bind", "Validation.keep_start = True"]
    assert main(["train", *configs, "--run", str(tmp_path / "run")]) == 1
    assert "--init-from" in capsys.readouterr().err
