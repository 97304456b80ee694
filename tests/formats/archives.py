"""Reading the archives that `make.py` writes."""

import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def read_archive(path):
    """Each file's bytes, by its name."""
    with tarfile.open(path) as archive:
        return {file.name: archive.extractfile(file).read() for file in archive if file.isfile()}


def write_file(files, name, folder):
    (folder / name).write_bytes(files[name])
    return folder / name
