"""Word alignment: the model, its units and the joining of its two directions. No TensorFlow."""
