"""The text rules in TensorFlow, for a run and its SavedModel."""
