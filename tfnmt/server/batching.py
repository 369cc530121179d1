"""Translates the lines of all open requests together, with the requests taking turns.

No line waits for a batch to fill. A worker that comes free takes the next line of the request
whose turn it is, and with it the lines of like length from all requests, since padding costs as
text does.
"""

import bisect
import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from typing import NamedTuple

from tfnmt.errors import UserError
from tfnmt.runtime.translation import Translation
from tfnmt.server import limits
from tfnmt.server.pairs import LanguagePair
from tfnmt.text.lines import MAX_LINE_CHARACTERS
from tfnmt.text.rules.checks import Review, reviewed
from tfnmt.text.rules.glossary import Glossary

# A line's cost is its characters times the beam.
_TURN_COST = 8_000
_TURN_LINES = 40
_LEAST_FILL = 0.7  # of the longest line in a turn
# A turn cannot be interrupted, so each kind of work has a lane with workers of its own: requests
# that cost no more than a turn, then the others' lines, by these bounds on a line's cost.
_LANE_COSTS = (_TURN_COST, 16 * _TURN_COST)


class Settings(NamedTuple):
    """Lines with equal settings can share a batch."""

    pair: LanguagePair
    beam: int
    n_best: int
    glossary: Glossary | None

    @classmethod
    def usual(cls, pair: LanguagePair, n_best: int = 1) -> "Settings":
        return cls(pair, max(pair.beam, n_best), n_best, pair.glossary)


class Result(NamedTuple):
    translations: list[Translation]  # best first
    review: Review  # of the best


class _Job:
    """One request's lines."""

    def __init__(self, lines: Sequence[tuple[Settings, str]]) -> None:
        self.lines = lines
        self.results: dict[int, Result] = {}
        self.future: Future[list[Result]] = Future()


# The lines that wait, as their length and their index in the job, shortest first.
_Waiting = dict[Settings, list[tuple[int, int]]]
_Turn = list[tuple[_Job, int]]


class _Lane:
    def __init__(self, lock: threading.Lock) -> None:
        self.jobs: dict[_Job, _Waiting] = {}  # in the order of their turns
        self.has_work = threading.Condition(lock)

    def take(self) -> tuple[Settings, _Turn]:
        first = next(iter(self.jobs))
        settings, own = next(iter(self.jobs[first].items()))
        longest = own[-1][0]
        room = max(min(_TURN_LINES, _TURN_COST // (longest * settings.beam + 1)), 1)
        turn: _Turn = []
        for job, waiting in list(self.jobs.items()):
            if not (lines := waiting.get(settings)):
                continue
            stop = bisect.bisect_left(lines, (int(longest / _LEAST_FILL) + 1, 0))
            start = bisect.bisect_left(lines, (int(longest * _LEAST_FILL), 0))
            start = max(start, stop - (room - len(turn)))
            turn += [(job, index) for _, index in lines[start:stop]]
            del lines[start:stop]
            if not lines:
                del waiting[settings]
            if not waiting:
                del self.jobs[job]
            if len(turn) == room:
                break
        if first in self.jobs:
            self.jobs[first] = self.jobs.pop(first)
        return settings, turn


class Batcher:
    def __init__(self, threads: int) -> None:
        self._lock = threading.Lock()
        self._lanes = [_Lane(self._lock) for _ in range(len(_LANE_COSTS) + 2)]
        self._queued_characters = 0
        self._is_closed = False
        self._workers = [
            threading.Thread(target=self._work, args=(lane,), name="tfnmt-serve", daemon=True)
            for lane in self._lanes
            for _ in range(threads)
        ]
        for worker in self._workers:
            worker.start()

    def submit(self, lines: Sequence[tuple[Settings, str]]) -> Future[list[Result]]:
        """Cancelling the future drops the lines that still wait."""
        limits.check_size(len(lines), limits.MAX_REQUEST_LINES, "lines")
        lengths = [len(line) for _, line in lines]
        characters = sum(lengths)
        limits.check_size(characters, limits.MAX_REQUEST_CHARACTERS, "characters")
        limits.check_size(max(lengths, default=0), MAX_LINE_CHARACTERS, "characters in one line")
        job = _Job(lines)
        if not lines:
            job.future.set_result([])
            return job.future
        by_lane: dict[_Lane, _Waiting] = {}
        is_small = sum(len(line) * settings.beam for settings, line in lines) <= _TURN_COST
        for index in sorted(range(len(lines)), key=lengths.__getitem__):
            settings, length = lines[index][0], lengths[index]
            cost = length * settings.beam
            lane = self._lanes[0 if is_small else 1 + bisect.bisect_left(_LANE_COSTS, cost)]
            by_lane.setdefault(lane, {}).setdefault(settings, []).append((length, index))
        with self._lock:
            is_full = self._queued_characters + characters > limits.MAX_QUEUED_CHARACTERS
            if self._is_closed or (is_full and characters > limits.SMALL_REQUEST_CHARACTERS):
                raise limits.busy()
            self._queued_characters += characters
            for lane, waiting in by_lane.items():
                lane.jobs[job] = waiting
                lane.has_work.notify()
        # The callback must not hold the job, or the cycle would keep its text until a collection.
        job.future.add_done_callback(lambda future: self._forget(future, characters))
        return job.future

    def close(self) -> None:
        """Waits for the turns that have begun."""
        with self._lock:
            self._is_closed = True
            for lane in self._lanes:
                lane.has_work.notify_all()
        for worker in self._workers:
            worker.join()

    def _forget(self, future: Future, characters: int) -> None:
        with self._lock:
            self._queued_characters -= characters
            if future.cancelled() or future.exception():
                for lane in self._lanes:
                    lane.jobs = {j: own for j, own in lane.jobs.items() if j.future is not future}

    def _work(self, lane: _Lane) -> None:
        while turn := self._next_turn(lane):
            self._translate(*turn)
            del turn

    def _next_turn(self, lane: _Lane) -> tuple[Settings, _Turn] | None:
        with self._lock:
            lane.has_work.wait_for(lambda: lane.jobs or self._is_closed)
            if not lane.jobs:
                return None
            turn = lane.take()
            if lane.jobs:
                lane.has_work.notify()
            return turn

    def _translate(self, settings: Settings, turn: _Turn) -> None:
        jobs = list(dict.fromkeys(job for job, _ in turn))
        try:
            results = _results(settings, [job.lines[index][1] for job, index in turn])
        except Exception as error:
            if len(jobs) == 1:
                _fail(jobs[0], error)
                return
            for job in jobs:  # One request's fault must not reach the others.
                self._translate(settings, [line for line in turn if line[0] is job])
            return
        for (job, index), result in zip(turn, results, strict=True):
            job.results[index] = result
        for job in jobs:
            if len(job.results) == len(job.lines):
                with contextlib.suppress(InvalidStateError):  # Its client has left.
                    job.future.set_result([job.results[n] for n in range(len(job.lines))])


def _results(settings: Settings, lines: list[str]) -> list[Result]:
    pair, beam, n_best, terms = settings
    lists = pair.translator(beam, terms).n_best(lines, n_best)
    results = []
    for line, found in zip(lines, lists, strict=True):
        misses_term = terms is not None and not all(terms.terms_used(line, found[0].text))
        results.append(
            Result(found, reviewed(line, *found[0], pair.engine.thresholds, misses_term))
        )
    return results


def _fail(job: _Job, error: Exception) -> None:
    if not isinstance(error, UserError):
        limits.log_fault(error)
        error = limits.Refusal(500, "the model failed")
    with contextlib.suppress(InvalidStateError):
        job.future.set_exception(error)
