"""The search on Markov chains, where every translation can be listed and scored."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.chains import SIZE, A, B, C, Chain, chain_of, search
from tfnmt.search.options import SearchOptions
from tfnmt.search.shortlist import build_shortlist
from tfnmt.search.top_k import top_k_of_wide_rows
from tfnmt.text.special_ids import END, START, UNKNOWN


def best(model, options, **arguments):
    return search(model, options, **arguments)[0][0][0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    alpha=st.sampled_from([0.0, 0.2, 1.0, 2.0]),
    beta=st.sampled_from([0.0, 0.2, 1.0]),
    n_best=st.sampled_from([1, 5]),
)
def test_a_wide_beam_finds_what_brute_force_does(seed, alpha, beta, n_best):
    random = np.random.default_rng(seed)
    attention = random.dirichlet([0.7] * 3, SIZE).astype(np.float32)
    model = Chain(random.normal(0, 2, (SIZE, SIZE, SIZE)), attention)
    options = SearchOptions(64, alpha, beta, None, None, length_ratio=1.0, length_margin=0)
    ended = [
        [*ids, END] for length in (1, 2) for ids in itertools.product([A, B, C], repeat=length)
    ]
    cut = [list(ids) for ids in itertools.product([A, B, C], repeat=3)]
    expected = sorted(ended + cut, key=lambda ids: -model.score(ids, options))[:n_best]
    found = search(model, options, n_best=n_best)[0][:n_best]
    assert [ids for ids, _ in found] == expected
    assert [score for _, score in found] == pytest.approx(
        [model.score(ids, options) for ids in expected], abs=1e-4
    )


def test_the_beam_recovers_from_the_greedy_choice():
    model = chain_of({START: {A: 0.6, B: 0.4}, A: {END: 0.4, B: 0.3, C: 0.3}})
    assert best(model, SearchOptions(1, 0.0)) == [A, END]
    assert best(model, SearchOptions(2, 0.0)) == [B, END]


def test_length_normalisation_lets_the_longer_hypothesis_win():
    model = chain_of({START: {A: 0.52, B: 0.48}, B: {C: 1}})
    assert best(model, SearchOptions(2, 0.0)) == [A, END]
    assert best(model, SearchOptions(2, 1.0)) == [B, C, END]


def test_pruning_drops_a_piece_far_below_the_step_s_best():
    # B is the better start, since A leads only to a long string of coin tosses.
    model = chain_of({START: {A: 0.97, B: 0.03}, A: {A: 0.5, C: 0.5}, C: {A: 0.5, C: 0.5}})
    assert best(model, SearchOptions(4, 0.0, prune_margin=None)) == [B, END]
    assert best(model, SearchOptions(4, 0.0, prune_margin=3.0))[0] == A


def test_pruning_drops_a_hypothesis_far_below_the_best_but_not_from_an_n_best_list():
    model = chain_of({START: {A: 0.7, B: 0.3}, B: {END: 0.5, C: 0.5}})
    options = SearchOptions(3, 0.0, prune_margin=1.0)
    assert len(search(model, options)[0]) == 1
    assert len(search(model, options, n_best=3)[0]) == 3


@pytest.mark.parametrize("beam", [1, 3])
def test_the_first_piece_is_never_the_end_and_no_piece_is_reserved(beam):
    model = chain_of({START: {END: 1, A: 1e-6}, A: {UNKNOWN: 0.9, START: 0.1, END: 1e-6}})
    assert best(model, SearchOptions(beam)) == [A, END]


@pytest.mark.parametrize("beam", [1, 3])
def test_each_sentence_has_its_own_length_cap(beam):
    model = chain_of({START: {A: 1}, A: {A: 1}})
    source = tf.constant([[A, END, 0, 0, 0], [A, A, A, A, END]])
    found = search(model, SearchOptions(beam, length_ratio=2.0, length_margin=1), source)
    assert [hypotheses[0][0] for hypotheses in found] == [[A] * 5, [A] * 11]


@pytest.mark.parametrize("beam", [1, 2])
def test_a_shortlist_confines_each_sentence_to_its_own_translations(beam):
    model = chain_of({START: {A: 0.2, B: 0.3, C: 0.5}})
    translations = np.array([[0]] * 4 + [[B], [A], [C]], np.int32)
    shortlist = build_shortlist(translations, np.arange(SIZE)[::-1], False, common=0)
    source = tf.constant([[A, END], [B, END]])
    found = search(model, SearchOptions(beam), source, shortlist=shortlist)
    assert [hypotheses[0][0] for hypotheses in found] == [[B, END], [A, END]]


@pytest.mark.parametrize("beam", [1, 3])
def test_shedding_finished_sentences_changes_no_result(beam):
    random = np.random.default_rng(beam)
    logits = random.normal(0, 2, (SIZE, SIZE, SIZE))
    logits[..., END] -= 6  # so that the length caps end the sentences, one after another
    model = Chain(logits, random.dirichlet([0.7] * 6, SIZE).astype(np.float32))
    source = tf.constant([[A] * n + [END] + [0] * (5 - n) for n in (3, 1, 5, 2, 4)])
    options = SearchOptions(beam, coverage_penalty=0.2, length_ratio=2.0, length_margin=0)
    drop_finished = search(model, options, source, drop_finished=True)
    assert len({len(found[0][0]) for found in drop_finished}) > 2
    assert drop_finished == search(model, options, source, drop_finished=False)


@pytest.mark.parametrize("width", [8000, 2080, 2081, 300])
@pytest.mark.parametrize("count", [1, 5, 65])
def test_grouped_top_k_equals_sorting(width, count):
    rows = np.random.default_rng(width).permuted(np.tile(np.arange(width), (3, 1)), axis=1)
    values, places = top_k_of_wide_rows(tf.constant(rows, tf.float32), count)
    assert np.array_equal(places, np.argsort(-rows)[:, :count])
    assert np.array_equal(values, -np.sort(-rows)[:, :count])
