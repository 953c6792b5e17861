"""Synthetic data sets."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from math import ceil
from pathlib import Path
from typing import Any

from gazerig.backends.backend import imagined_screen, whole_monitor
from gazerig.backends.simulation import DEFAULT_DEVICE
from gazerig.core.errors import InputError, refuse_given
from gazerig.core.inputs import TableLike, TextsLike, located
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.screen import Geometry
from gazerig.generation.cohort import (
    Cohort,
    SettingsLike,
    SimulationSpec,
    shard_name,
    simulation_options,
    write_shard,
)
from gazerig.generation.designs import RELEVANCE_TASKS
from gazerig.generation.layouts import read_layouts
from gazerig.generation.orphans import end_with_parent
from gazerig.presenter.experiment import MAX_TRIALS
from gazerig.recorder import experiments
from gazerig.recorder.interrupts import starting_workers
from gazerig.storage.dataset import DataSet
from gazerig.storage.manifest import MANIFEST_NAME, Manifest
from gazerig.storage.output import replacing, require_unused
from gazerig.storage.recording import Recording
from gazerig.storage.stored_folders import open_folder
from gazerig.storage.table_sink import Shard
from gazerig.storage.text_files import checked_encoding, given_encoding, text_encoding
from gazerig.text.languages import language_of

MAX_READERS, DEFAULT_PAGES = 1_000_000, 10
_MAX_JOBS = 1024


def simulate(
    out: str | Path,
    *,
    corpus: TextsLike | None = None,
    words: TableLike | None = None,
    columns: Mapping[str, str] | None = None,
    y_up: bool = False,
    task: str | Sequence[str] = "reading",
    readers: int = 10,
    pages: int | None = None,
    device: str | None = None,
    seed: int = 0,
    gain: float = 1.0,
    tastes: bool = False,
    settings: SettingsLike | None = None,
    language: str | None = None,
    norms: TableLike | None = None,
    language_model: str | Path | None = None,
    fixations_only: bool = False,
    screen: Geometry | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    encoding: str | None = None,
    progress: Progress = quietly,
) -> DataSet:
    """Write a data set of simulated readers, with its ground truth in `truth/` and a card in `README.md`.

    Parameters
    ----------
    out : path
        A new folder, or one that an interrupted run with the same arguments left, which is then finished.
    corpus : path, DataFrame or list of str, optional
        By default, the demo corpus. In reading tasks its texts are dealt out, so that none is left out needlessly.
    words : path or DataFrame, optional
        In place of `corpus`, your own layout: `doc_id`, `word` and each word's box, as `join` takes them.
    columns, y_up : dict, bool
        For `words`: our column names to its headings, such as `{"doc_id": "text"}`, and whether its y points up.
    task : {"reading", "skimming", "scanning", "mixed", "search", "titles"}
        Or several, in a list or with commas. Every reader then does each of them.
    readers, pages : int
        How many people, and how many documents or lists of titles each gets in each task. Each is one trial.
        By default a reader gets 10, or all the texts in `words`.
    device : str, optional
        A sensor preset, such as "ideal". By default that of `settings`, or else "tobii-tx300".
    seed : int
        The same seed gives the same data.
    gain : float
        Scales all that interest does to gaze. 0 is a true null.
    tastes : bool
        For "titles": each reader wants the same topics throughout, and shares most with a third of the others.
        Their other labels then tell too, as collaborative filtering needs. By default only gaze does.
    settings : path or SimulatorSettings, optional
        From `fit`.
    language : str, optional
        Of the corpus. By default that of `settings`, or else it is recognised.
    norms : path or DataFrame, optional
        Your own word frequencies and predictabilities.
    language_model : str or path, optional
        A causal model on the Hugging Face hub, or its folder, for predictability. By default that of `settings`.
    fixations_only : bool
        No samples: `fixations/` holds what a perfect tracker and detector would give.
    screen : Screen, optional
        By default, a 23-inch monitor at 65 cm.
    jobs, scheduler : int, str
        The number of processes on this computer, or the address of a Dask scheduler. Neither changes the result.
    encoding : str, optional
        Of text files that are not Unicode.
    progress : callable, optional
        Is called with the readers done and the readers in all.

    Returns
    -------
    DataSet

    Examples
    --------
    >>> data = gazerig.simulate("cohort", corpus=["Seals sleep in the water."], readers=2, pages=1)
    >>> data.table("trials")["participant"].to_list()
    ['sim001', 'sim002']
    """
    tasks, given = task_names(task), screen or Geometry()
    screen, boxes = imagined_screen(given, whole_monitor(given)), located(words, "words")
    encoding = checked_encoding(encoding) if encoding else given_encoding()
    if boxes is None:
        refuse_given("without --words", columns=columns or None, y_up=y_up or None)
    else:
        refuse_given("with --words, which holds the texts", corpus=None if corpus is None else True)
        if unfit := set(tasks) & set(RELEVANCE_TASKS):
            raise InputError(
                f"The task {min(unfit)} lays out its own screens. Give --corpus in place of --words."
            )
        if pages is None:
            with text_encoding(encoding):
                pages = ceil(len(read_layouts(boxes, screen, columns, y_up)) / len(tasks))
    pages = DEFAULT_PAGES if pages is None else pages
    for name, value, most in (
        ("readers", readers, MAX_READERS),
        ("pages", pages, MAX_TRIALS // len(tasks)),
        ("jobs", jobs, _MAX_JOBS),
    ):
        if not 1 <= value <= most:
            raise InputError(f"--{name} must be from 1 to {most:,}, not {value}.")
    if tastes and "titles" not in tasks:
        raise InputError("--tastes is only for the task titles.")
    if scheduler is not None and jobs != 1:
        raise InputError("With --scheduler, the cluster's workers do the work. Leave out --jobs.")
    preset = device or (None if settings else DEFAULT_DEVICE)
    options, folder = simulation_options(preset, gain, settings, norms, language_model), Path(out).absolute()
    if not (folder / MANIFEST_NAME).exists():
        require_unused(Path(out), folder=True)
        if fixations_only:
            refuse_given("with --fixations-only, which simulates no tracker", device=device)
    cohort = Cohort(
        SimulationSpec(
            corpus=located(corpus, "corpus"),
            task=",".join(tasks),
            readers=readers,
            pages=pages,
            seed=seed,
            language=language,
            options=options,
            screen=screen,
            fixations_only=fixations_only,
            encoding=encoding,
            tastes=tastes,
            words=boxes,
            columns=dict(columns or {}),
            y_up=y_up,
        )
    )
    shown = {(trial.block.name, trial.columns["doc_id"]) for trial in cohort.plan(0).trials}
    if len(shown) < cohort.spec.trials_each:
        notes.warning(
            "The corpus is too small to give a reader only different documents, so some come again."
        )
    if not cohort.spec.labels_relevance and cohort.spec.tasks_in_turn:
        _note_unread(len(cohort.documents), readers, cohort.spec.trials_each, len(tasks))

    with Recording(folder) as held:
        manifest = _begun(cohort.manifest(), held.manifest, Path(out))
        used, fitted = manifest.settings["language"], settings and options["settings"].language
        if fitted and not language and language_of(fitted) != language_of(used):
            notes.warning(
                f"The settings have the language {fitted!r}, but the corpus is plainly in {used!r}, which was used. "
                f"Give --corpus in that language, or --language {fitted}."
            )
        if clusters := manifest.settings.get("clusters"):
            notes.warning(
                f"The corpus lacks topics, so its texts were sorted into {clusters} clusters by their words, and the "
                "labels follow those. For your own topics, add a topic column or subfolders, with three texts or more each."
            )
        shards = [part for part in cohort.spec.shards if not Shard.is_whole(folder, shard_name(part))]
        done, skipped = readers - sum(map(len, shards)), dict[str, str]()
        progress(done, readers)
        try:
            for part, passed_over in zip(
                shards, _write_all(cohort, folder, shards, jobs, scheduler), strict=True
            ):
                done, skipped = done + len(part), skipped | dict(passed_over)
                progress(done, readers)
        except KeyboardInterrupt:
            notes.warning(
                f"Stopped after {done:,} of {readers:,} readers. The same command goes on from there."
            )
            raise
        experiments.note_skipped(skipped)
        with replacing(folder / "README.md") as file:
            file.write(_card(manifest).encode())
        lists = (Shard.parts(folder, shard_name(part)) for part in cohort.spec.shards)
        parts = {name: checksum for listed in lists for name, checksum in listed.items()}
        manifest.model_copy(update={"complete": True, "parts": parts}).write(folder)
        Shard.remove_lists(folder)
    return DataSet([open_folder(Path(out))])


def task_names(task: str | Sequence[str]) -> list[str]:
    """Each once, in the order given."""
    listed = task if isinstance(task, str) else ",".join(map(str, task))
    return list(dict.fromkeys(name.strip() for name in listed.split(",")))


def _note_unread(texts: int, readers: int, trials_each: int, tasks: int) -> None:
    if readers * trials_each < texts:
        notes.warning(
            f"Only {readers * trials_each:,} of the {texts:,} texts get a reader. "
            f"To have all of them read, raise --pages to {ceil(texts / readers / tasks):,}, or add readers."
        )


def _begun(manifest: Manifest, earlier: Manifest | None, folder: Path) -> Manifest:
    if earlier is None:
        manifest.write(folder)
    elif earlier.complete or "inputs_digest" not in earlier.settings:
        require_unused(folder)
    elif earlier.settings["task"] == manifest.settings["task"] and (
        earlier.settings.get("design") != manifest.settings.get("design")
    ):
        raise InputError(
            f"{folder} holds an unfinished data set whose texts and readers are of an earlier design, which cannot be "
            "mixed with today's. Its readers still open. For a whole data set, choose another --out."
        )
    elif earlier.model_dump(mode="json") != manifest.model_dump(mode="json"):
        raise InputError(
            f"{folder} holds an unfinished data set, made with other arguments, files or package versions. "
            "Repeat those to finish it, or choose another --out."
        )
    return manifest


def _write_all(
    cohort: Cohort, folder: Path, shards: Sequence[range], jobs: int, scheduler: str | None
) -> Iterator[Mapping[str, str]]:
    if scheduler is None and min(jobs, len(shards)) <= 1:
        yield from (cohort.write(folder, readers) for readers in shards)
        return
    from joblib import Parallel, delayed, parallel_config

    with ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(parallel_config("loky", initializer=end_with_parent, initargs=(os.getpid(),)))
        else:
            stack.enter_context(_dask_client(scheduler))
            stack.enter_context(parallel_config(backend="dask"))
        run = Parallel(jobs if scheduler is None else -1, return_as="generator", batch_size=1)
        with starting_workers():
            written = run(
                delayed(write_shard)(cohort.spec, cohort.inputs_digest, folder, readers) for readers in shards
            )
        yield from written


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, timeout=10)
    except ImportError as error:
        raise InputError('--scheduler needs Dask. In the checkout, run: pip install ".[dask]"') from error
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler at {address}: {error}.") from error


def _card(manifest: Manifest) -> str:
    settings, screen, tracker = manifest.settings, manifest.screen, manifest.tracker
    texts = settings.get("words") or settings["corpus"]
    facts = {
        "Task": settings["task"].replace(",", ", "),
        "Readers": f"{settings['readers']:,}",
        "Trials for each": f"{settings['pages']:,}" + " of each task" * ("," in settings["task"]),
        "Readers' traits": "from a settings file" if settings["population"] else "the default population",
        "Corpus": Path(texts).name if texts else "gazerig's demo corpus, which is model-written",
        "Layout": "words" in settings and "the given word boxes",
        "Predictability": "language_model" in settings
        and f"from the language model {settings['language_model']}",
        "Topics": "clusters" in settings
        and f"{settings['clusters']} clusters, found by k-means on the texts' words, since the corpus lacks topics. "
        "The labels follow them",
        "Tastes": "tastes" in settings and "lasting, so a reader's other labels tell too",
        "Language": settings["language"],
        "Tracker": f"{tracker.name} at {tracker.rate_hz:g} Hz" if tracker else "none: true fixations only",
        "Screen": "{width_px}x{height_px} px, {width_mm:g}x{height_mm:g} mm at {distance_mm:g} mm".format(
            **vars(screen)
        ),
        "Gain of interest": f"{settings['gain']:g}",
        "Seed": manifest.seed,
        "Made by": f"gazerig {manifest.versions['gazerig']}",
    }
    rows = "\n".join(f"| {name} | {value} |" for name, value in facts.items() if value is not False)
    return f"""# Simulated gaze

**No person was recorded.** Results on this data test a method under the simulator's assumptions; they are no evidence
about people. The texts keep their own licence.

| | |
|---|---|
{rows}

Each folder is a table in Parquet parts. `truth/` holds what really happened, and must be kept from any model that is
being judged. `manifest.json` has every setting; with those and the same corpus and package versions, `gazerig simulate`
makes the same tables again.
"""
