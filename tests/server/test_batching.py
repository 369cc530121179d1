"""The queue, with one worker that is held while requests arrive."""

import contextlib
import gc
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.servers import PATIENCE, Capitals, english_to_german
from tfnmt.server import limits
from tfnmt.server.batching import Batcher, Settings


@contextlib.contextmanager
def held(first=("wait",), threads=1):
    """Yields a function that submits lines, and the model."""
    engine, batcher = Capitals(), Batcher(threads)
    (pair,) = english_to_german(engine)

    def submit(*lines, n_best=1):
        return batcher.submit([(Settings.usual(pair, n_best), line) for line in lines])

    submit(*first)
    assert engine.is_waiting.wait(PATIENCE)
    engine.calls.clear()
    try:
        yield submit, engine
    finally:
        engine.may_go_on.set()
        batcher.close()


def best(future):
    return [result.review.text for result in future.result(PATIENCE)]


def test_requests_of_like_length_and_equal_settings_share_a_batch():
    with held() as (submit, engine):
        submit("a dog"), submit("a far longer line"), submit("a cow", n_best=2), submit("a cat")
    assert [lines for lines, _ in engine.calls] == [
        ["a dog", "a cat"],
        ["a far longer line"],
        ["a cow"],
    ]


def test_a_small_request_does_not_wait_for_a_large_one():
    with held(["wait"] * 1000) as (submit, _):
        assert best(submit("a")) == ["A"]


def test_large_requests_take_turns():
    with held(["wait" * 500, "a"]) as (submit, engine):
        submit(*["one of many lines"] * 1000), submit(*["few"] * 700)
    lines = [line for own, _ in engine.calls for line in own]
    assert len(lines) == 1701 and lines.index("few") <= 41


def test_a_long_line_holds_up_no_shorter_one():
    with held(["wait " * 20_000]) as (submit, _):
        assert best(submit("a", "b " * 2000)) == ["A", "B " * 2000]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from([0, 1, 2, 3, 9, 300, 2100]), max_size=50), max_size=5))
def test_each_request_gets_its_own_lines_in_order(lengths):
    requests = [
        [f"{r}a{n}" * bool(size) + "x" * size for n, size in enumerate(own)]
        for r, own in enumerate(lengths)
    ]
    with held(threads=2) as (submit, engine):
        futures = [submit(*own, n_best=1 + len(own) % 2) for own in requests]
        engine.may_go_on.set()
        assert list(map(best, futures)) == [[line.upper() for line in own] for own in requests]


def test_a_fault_stays_with_its_request_and_its_text_out_of_the_log(caplog):
    with held() as (submit, _):
        bad, good = submit("poison ivy"), submit("a good dog")
    assert best(good) == ["A GOOD DOG"] and bad.exception().status == 500
    assert "RuntimeError" in caplog.text and "ivy" not in caplog.text


def test_a_full_queue_takes_small_requests_and_a_cancelled_one_makes_room(monkeypatch):
    monkeypatch.setattr(limits, "MAX_QUEUED_CHARACTERS", 100)
    monkeypatch.setattr(limits, "SMALL_REQUEST_CHARACTERS", 10)
    with held() as (submit, engine):
        first = submit("a" * 95)
        with pytest.raises(limits.Refusal, match="busy"):
            submit("b" * 11)
        submit("c" * 10)
        first.cancel()
        submit("d" * 80)
    assert [lines for lines, _ in engine.calls] == [["c" * 10], ["d" * 80]]


def test_nothing_keeps_a_finished_request():
    gc.disable()
    try:
        with held() as (submit, engine):
            future = weakref.ref(submit("a dog"))
            engine.may_go_on.set()
            best(submit("a much longer line"))
            assert future() is None
    finally:
        gc.enable()
