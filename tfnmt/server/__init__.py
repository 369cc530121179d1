"""`tfnmt serve`: LibreTranslate's and TF Serving's APIs, and a page to try them."""
