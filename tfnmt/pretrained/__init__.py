"""Turns translators that were published for Transformers into runs of our own Transformer."""
