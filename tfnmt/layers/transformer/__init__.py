"""The layers of the Transformers."""
