"""A translator in a forked process. Each case has a process of its own, since it could hang."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")

SCRIPT = """
import os, signal, sys, threading
from tfnmt import Translator, UserError

LINES = ["A dog runs.", "A man sees a small red house."]
translator = Translator(sys.argv[1], threads=2, batch_size=1)
expected = translator.translate(LINES)
done = threading.Event()

def keep_busy():
    while not done.is_set():
        translator.translate(LINES)

busy = threading.Thread(target=keep_busy)
busy.start()
for opened in (lambda: translator), (lambda: Translator(sys.argv[1])):
    if not os.fork():
        signal.alarm(60)
        try:
            print(opened().translate(LINES) == expected, flush=True)
        except UserError as error:
            print("refused" * ("spawn" in str(error)), flush=True)
        os._exit(0)
    os.wait()
done.set()
busy.join()
print(translator.translate(LINES) == expected)
"""


@pytest.mark.parametrize(("form", "outcome"), [("tflite", "True"), ("savedmodel", "refused")])
def test_a_child_translates_or_is_refused_at_once(model_paths, form, outcome):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, model_paths[form]], capture_output=True, text=True
    )
    assert done.stdout.split() == [outcome, outcome, "True"], done.stderr
