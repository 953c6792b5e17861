"""A study's many simulations all read one corpus file."""

from pathlib import Path

from gazerig.core.inputs import TextsLike, as_file


def corpus_file(corpus: TextsLike | None, folder: Path) -> Path | None:
    """The corpus's own path. Texts in memory are written to `folder`."""
    if corpus is None:
        return None
    if isinstance(file := as_file(corpus, "corpus"), Path):
        return file
    (path := folder / "corpus.csv").write_bytes(file.csv)
    return path
