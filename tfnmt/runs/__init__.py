"""The run folder: its checkpoints and history, opening it and writing it."""
