"""What a report says and in what order, decided once for both HTML and Markdown.

The sections read only the record. One that was pickled by release 0.1 lacks the newer keys, so
those are read with `get`.
"""
