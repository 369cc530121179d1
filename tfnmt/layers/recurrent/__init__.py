"""The cells, loops and attention of the recurrent models."""
