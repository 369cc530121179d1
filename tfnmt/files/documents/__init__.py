"""Files that `translate` fills in, each format behind the interface in `document`."""
