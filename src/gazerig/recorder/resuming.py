"""Resuming a recording that was cut short."""

from pathlib import Path

from gazerig.core.errors import InputError
from gazerig.presenter.plan import Plan
from gazerig.storage.dataset import answers_outside_trials
from gazerig.storage.importers.exported import is_csv_export
from gazerig.storage.manifest import MANIFEST_NAME, Manifest
from gazerig.storage.output import require_unused
from gazerig.storage.recording import Recording
from gazerig.storage.stored_folders import open_folder

_SEGMENT_GAP_US = 10_000_000


def check_folder(folder: Path, *, resume: bool) -> None:
    is_recording = (folder / MANIFEST_NAME).exists()
    if resume and not is_recording:
        raise InputError(f"There is no recording in {folder} to resume. Check --out, or leave out --resume.")
    if is_recording and not resume:
        raise InputError(
            f"{folder} already holds data, and gazerig never overwrites. "
            "Choose another --out, or add --resume to go on with an unfinished run."
        )
    if not resume:
        require_unused(folder, folder=True)


def reopen(recording: Recording, participant: str) -> Manifest:
    """Turn what a crash left into tables, and return the manifest."""
    manifest = recording.manifest
    if manifest is None or manifest.participant != participant:
        owner = (manifest and manifest.participant) or "a whole group"
        raise InputError(f"{recording.folder} is the recording of {owner}, not of {participant}.")
    if not manifest.segments or is_csv_export(recording.folder):
        raise InputError(
            f"{recording.folder} is an export or comes from another program, so it cannot be resumed. "
            "Give --out the folder that the run recorded to."
        )
    recording.settle()
    if manifest.complete:
        raise InputError(f"The recording in {recording.folder} is complete, so there is nothing to resume.")
    return manifest


def next_start_us(earlier: Manifest) -> int:
    """Later than everything stored, so that `t_us` still sorts the whole recording."""
    return max(segment.end_us or segment.start_us for segment in earlier.segments) + _SEGMENT_GAP_US


def remaining(plan: Plan, folder: Path) -> Plan:
    stored = open_folder(folder)
    answers, trials = answers_outside_trials(stored), stored.table("trials")
    for drawing in dict.fromkeys(pending.document_draw for pending in plan.pending_trials):
        drawing.used.update(trials["doc_id"])
        if drawing.topics and drawing.name in answers:
            drawing.choose_topic(answers[drawing.name])
    return plan.remaining(set(trials["trial"]), answers)
