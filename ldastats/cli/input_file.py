"""Opening the file that a command names."""

from argparse import Namespace
from dataclasses import fields

from ldastats._io.files.data_file import DataFile
from ldastats._io.files.source import FileOptions

FILE_OPTIONS = tuple(field.name for field in fields(FileOptions))


def open_file(args: Namespace) -> DataFile:
    """The file, laid out as the flags say."""
    options = FileOptions(**{name: getattr(args, name) for name in FILE_OPTIONS})
    return DataFile(args.file, options)
