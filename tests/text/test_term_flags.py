import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tfnmt.text.term_flags import FIRST_ENTRY, MAX_ENTRIES, MAX_PIECES, flag_of, unflagged

ENTRIES = st.tuples(st.integers(0, MAX_PIECES - 1), st.integers(0, MAX_ENTRIES - 1))


@settings(deadline=None, derandomize=True)
@given(st.integers(0, 2**20 - 1), ENTRIES)
@example(2**20 - 1, (MAX_PIECES - 1, MAX_ENTRIES - 1))
def test_flags_are_as_the_docs_tell_clients_and_come_off_again(piece, entry):
    pieces = np.array([piece, piece, entry[0]], np.int32)
    marks = np.array([0, 1, FIRST_ENTRY + entry[1]], np.int32)
    flagged = pieces + flag_of(marks)
    assert flagged.tolist() == [piece, piece + 2**20, entry[0] + 2**21 + 2**16 * entry[1]]
    assert np.array_equal(unflagged(flagged), [pieces, marks])
