"""Documents whose texts have no keys: web pages, Markdown and subtitles."""
