"""Which trials the unreadable stretches of a journal touched, and what can be kept of them."""

from gazerig.core.scene import NEVER_US, STIMULUS_KINDS
from gazerig.storage.journal import Entry, JournalReader
from gazerig.storage.manifest import Damage
from gazerig.storage.timeline import Timeline


def with_lost_trials(entries: list[Entry]) -> list[Entry]:
    """A trial that was shown keeps a row, though its first record or its screen is lost.

    Otherwise a resumed run would show it again, and the second reading would pass for a first.
    """
    begun: dict[str, Entry] = {}
    shown: set[str] = set()
    whole: list[Entry] = []
    for index, entry in enumerate(entries):
        kind, trial = entry["entry"], entry.get("trial")
        is_stimulus = kind == "screen" and entry["kind"] in STIMULUS_KINDS
        if kind == "trial":
            whole.append(begun.setdefault(entry["trial"], dict(entry)))
            continue
        if trial is not None and (is_stimulus or kind == "stimulus_end"):
            if trial not in begun:
                begun[trial] = {"entry": "trial", "trial": trial, "layout": [], "area_columns": {}}
                whole.append(begun[trial])
            if not is_stimulus and trial not in shown:
                later_us = (later["t_us"] for later in entries[index:] if later["entry"] == "screen")
                t_us = next(later_us, max(earlier.get("t_us", 0) for earlier in entries))
                whole.append({"entry": "screen", "trial": trial, "t_us": t_us, "kind": "text", "page": 0})
                begun[trial]["layout"] = []  # its gaze cannot be placed, so its words would pass for skipped
            shown.add(trial)
        whole.append(entry)
    return whole


def damage_of(journal: JournalReader, timeline: Timeline, segment: int) -> Damage:
    """A lost record was an entry of a trial beside the gap, or samples from between those around it."""
    spans = timeline.tables["trials"].select("trial", "start_us", "end_us").rows()
    touched = set()
    for gap in journal.gaps:
        before, after = journal.entries[: gap.entries_before], journal.entries[gap.entries_before :]
        on_display = [entry for entry in before if entry["entry"] == "screen"][-1:]
        running = [entry for entry in before if entry.get("trial") is not None][-1:]
        going_on = [entry for entry in after[:1] if entry["entry"] != "trial"]
        touched |= {entry.get("trial") for entry in (*on_display, *running, *going_on)}
        first_us = -NEVER_US if gap.last_sample_us is None else gap.last_sample_us
        last_us = NEVER_US if gap.next_sample_us is None else gap.next_sample_us
        touched |= {trial for trial, start_us, end_us in spans if start_us < last_us and end_us > first_us}
    # A trial whose first record was lost may have had no other nearby.
    logged = {entry["trial"] for entry in journal.entries if entry["entry"] == "trial"}
    touched |= {entry.get("trial") for entry in journal.entries} - logged
    trials = sorted(trial for trial in touched if trial is not None)
    marked = f" The trials {', '.join(trials)} are marked as incomplete." if trials else ""
    return Damage(
        what=f"the journal of segment {segment} is unreadable in places, and only its whole records were read.{marked}",
        segment=segment,
        trials=trials,
    )
