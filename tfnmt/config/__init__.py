"""Recipes: gin bindings, their settings, and the models that they build."""
