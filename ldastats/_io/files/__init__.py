"""Users' data files.

A module for each kind of file gives a `Table` of cells as they are stored. `typing_rules` decides
what each column holds, once for the whole file, and `DataFile` applies that to every part.
"""
