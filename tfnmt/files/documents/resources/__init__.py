"""Files of an app's texts by key, one for each language."""
