"""Tables and summaries, and all escaping of the user's text."""
