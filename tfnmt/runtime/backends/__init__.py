"""What runs each stored form of a model."""
