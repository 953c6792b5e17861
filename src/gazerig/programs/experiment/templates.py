"""Writes the files from which a new study starts."""

from pathlib import Path

from gazerig.core.errors import InputError
from gazerig.fixtures import STARTER_EXPERIMENT, STUDY_TEMPLATES
from gazerig.storage.output import write_text

TEMPLATES = ("sentences", "boundary", "window", "passages")
_OTHER_NAMES = {"sentence": "sentences", "passage": "passages", "moving-window": "window"}


def init(path: str | Path, template: str | None = None) -> list[Path]:
    """Write a commented experiment file that runs as it is, and its table of items if it has one.

    Parameters
    ----------
    path : path
        A new file, such as "study.toml". Its items go beside it, to "study-items.csv".
    template : {"sentences", "boundary", "window", "passages"}, optional
        The kind of study. By default, reading and skimming of documents from a corpus.

    Returns
    -------
    list of Path
        The files written, with the experiment first.

    Raises
    ------
    InputError
        If one of the files exists. None is written then.

    Examples
    --------
    >>> [file.name for file in gazerig.init("preview.toml", "boundary")]
    ['preview.toml', 'preview-items.csv']
    """
    path = Path(path)
    if template is None and template_named(str(path)):  # as in `gazerig init boundary`
        path, template = path.with_suffix(".toml"), str(path)
    if template is not None and not template_named(template):
        raise InputError(f"There is no template {template!r}. Choose from {', '.join(TEMPLATES)}.")
    source = STUDY_TEMPLATES / f"{template_named(template)}.toml" if template else STARTER_EXPERIMENT
    items = path.parent / f"{path.stem}-items.csv"
    text = source.read_text(encoding="utf-8")
    for placeholder, file in (("THIS-FILE.toml", path), ("THIS-FILE-items.csv", items)):
        text = text.replace(placeholder, file.name.replace("\\", "\\\\").replace('"', '\\"'))
    texts = {path: text}
    if (table := source.with_suffix(".csv")).exists():
        # With a byte order mark, Excel keeps the file in UTF-8 when a lab types its own language into it.
        texts[items] = "\ufeff" + table.read_text(encoding="utf-8")
    for file in texts:
        if file.exists():
            raise InputError(f"{file} already exists, and gazerig never overwrites. Choose another name.")
    for file, text in texts.items():
        write_text(file, text)
    return list(texts)


def template_named(name: str) -> str | None:
    name = name.lower().replace("_", "-")
    return name if name in TEMPLATES else _OTHER_NAMES.get(name)
