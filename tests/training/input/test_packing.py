import itertools
from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tfnmt.training.input.packing import bucket_lengths, lay_out, packed_row_lengths

seeded = settings(derandomize=True, deadline=None, max_examples=60)
pair_lengths = st.lists(st.tuples(st.integers(1, 90), st.integers(1, 90)), min_size=1, max_size=150)


@seeded
@given(pair_lengths, st.booleans())
def test_every_pair_lies_once_in_a_row_that_holds_it(pairs, packed):
    lengths, sizes = np.array(pairs), Counter(map(max, pairs))
    row_lengths = packed_row_lengths(sizes) if packed else bucket_lengths(sizes, 3)
    shapes = {length: 1 + 200 // length for length in row_lengths}
    layouts = lay_out(lengths, shapes, packed, np.random.default_rng(0))

    assert len(shapes) <= 3
    assert sorted(i for x in layouts for row in x.rows for i in row) == list(range(len(pairs)))
    for layout in layouts:
        assert all(lengths[list(row)].sum(axis=0).max() <= layout.row_length for row in layout.rows)
        assert packed or all(len(row) == 1 for row in layout.rows)
    assert sum(len(x.rows) != shapes[x.row_length] for x in layouts) <= 1


@seeded
@given(st.dictionaries(st.integers(1, 40), st.integers(1, 50), min_size=1, max_size=9))
def test_buckets_pad_as_little_as_brute_force(sizes):
    def places(bounds):
        return sum(count * min(b for b in bounds if b >= size) for size, count in sizes.items())

    choices = itertools.combinations_with_replacement(sizes, 2)
    assert places(bucket_lengths(sizes, 3)) == min(places([*c, max(sizes)]) for c in choices)


def test_caption_like_lengths_fill_the_rows():
    random = np.random.default_rng(0)
    source = random.lognormal(2.65, 0.3, 20_000)
    lengths = np.stack([source, source * random.normal(1.03, 0.13, len(source))], 1).astype(int) + 1
    row_lengths = packed_row_lengths(Counter(lengths.max(axis=1).tolist()))
    shapes = {length: 2048 // length for length in row_lengths}
    layouts = lay_out(lengths, shapes, True, random)
    places = sum(x.row_length * shapes[x.row_length] for x in layouts)
    assert len(row_lengths) == 2
    assert lengths[:, 1].sum() / places > 0.94
