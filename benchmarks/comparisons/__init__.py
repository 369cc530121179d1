"""One file for each comparison of quality. Each has `compare(lab)`, which returns tables."""
