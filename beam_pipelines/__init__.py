"""Apache Beam jobs, and the stages that they are made of."""

from tfnmt.storage.quiet import beam_logs_hidden

with beam_logs_hidden():
    import apache_beam  # noqa: F401  (importing it warns about BigQuery)
