"""What a report says and in what order, decided once for both HTML and Markdown.

The sections read only the record. One that an earlier release pickled lacks the newer keys, so
those may be absent.
"""
