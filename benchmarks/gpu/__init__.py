"""The paper-sized models on one GPU, beside PyTorch. Only `tensorflow_side` imports tfnmt."""
