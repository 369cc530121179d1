"""The runtimes that apps ship, for `benchmarks.runtimes` and the slow tests.

Each has a `name`; `missing()`, the reason why it cannot run here, if any; and
`translate(model, lines)`, which runs the `text` signature of a .tflite file in a process of its own
and returns the fields of `benchmarks.workers.text_signature`.
"""
