"""Readers turn a user's file into a `Corpus`."""

from pathlib import Path

from trainables.data.corpus import Corpus
from trainables.data.readers.fewrel import read_fewrel


def read_corpus(path: Path, columns: str | None = None, skip_bad_rows: bool = False) -> Corpus:
    """The labelled instances of a file."""
    return read_fewrel(path)
