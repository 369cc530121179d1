"""The text rules in Python, around a search over ids. No TensorFlow."""
