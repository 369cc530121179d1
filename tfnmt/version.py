"""The release's number, apart from `tfnmt/__init__.py` so that low packages can import it."""

__version__ = "0.1.0"
