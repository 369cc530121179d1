"""The layers that models are made of. Those that several families share stand at this level."""
