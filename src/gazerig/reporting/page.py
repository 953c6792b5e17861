"""Writes the HTML page."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from threadpoolctl import threadpool_limits

from gazerig.analysis import flags
from gazerig.core.page import Box
from gazerig.reporting import quality, style
from gazerig.reporting.contingent import change_rows, cross_timeouts
from gazerig.reporting.findings import Findings
from gazerig.reporting.packing import MAX_PICTURE_BYTES, Payloads
from gazerig.reporting.pages import PageView
from gazerig.reporting.word_values import SHADINGS
from gazerig.storage.output import replacing, require_unused
from gazerig.storage.views import PICTURE_FOLDER

MAX_PAGES = 5000
_PAGES_WITHOUT_SCRIPT, _FIXATIONS_WITHOUT_SCRIPT = 4, 1000
_STILL_WIDTHS = 1.5
_FOLDER = Path(__file__).parent
_VIEWER = (
    *("tools", "unpacking", "corrections", "corrections_file", "stimulus", "gaze_layers"),
    *("frame", "screen", "replay"),
    *("lines_layer", "editing", "mouse", "words_layer", "panels", "address", "navigation", "keys", "main"),
)


def write_report(findings: Findings, out: Path, title: str, studies: Mapping[str, Any] | None = None) -> None:
    """`studies` are further sections, by heading, each with `tables` and `remarks`."""
    views = _chosen(findings.pages)
    with threadpool_limits(1, "blas"):  # heat maps are many small products, for which threads only wait
        payloads = Payloads(findings, views)
    is_mixed = findings.trials["simulated"].n_unique() > 1
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    css = environment.get_template("report.css.jinja").render(style=style)
    script = "\n".join((_FOLDER / "viewer" / f"{part}.js").read_text(encoding="utf-8") for part in _VIEWER)
    page = environment.get_template("report.html.jinja").generate(
        title=title,
        findings=findings,
        remarks=[*findings.remarks, *_left_out(findings, views, payloads)],
        people=_people(findings, views),
        index=views and _index(findings, views, payloads, is_mixed) | {"title": title},
        stills=[_still(view) for view in views[:_PAGES_WITHOUT_SCRIPT]],
        payloads=payloads.texts,
        studies=studies or {},
        changes=change_rows(findings.trials),
        timeouts=cross_timeouts(findings.data.table("events")),
        flags=flags,
        is_mixed=is_mixed,
        style=style,
        css=css,
        script=script,
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(css)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
    )
    require_unused(out)
    with replacing(out) as file:
        file.writelines(piece.encode() for piece in page)


def _still(view: PageView) -> tuple[PageView, pl.DataFrame, Box]:
    """Its first fixations, and the part of the page where they start."""
    fixations = view.fixations.head(_FIXATIONS_WITHOUT_SCRIPT)
    return view, fixations, view.layout.part(_STILL_WIDTHS, *fixations["y_px"].head(1))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _chosen(views: list[PageView]) -> list[PageView]:
    """Past the limit, participants take turns, and each one's flagged trials come first."""
    turns: Counter[str | None] = Counter()
    turn_of = {}
    for view in sorted(views, key=lambda view: not view.trial["flags"]):
        turn_of[view] = turns[view.trial["participant"]]
        turns[view.trial["participant"]] += 1
    kept = set(sorted(views, key=turn_of.__getitem__)[:MAX_PAGES])
    return [view for view in views if view in kept]


def _left_out(findings: Findings, views: list[PageView], payloads: Payloads) -> list[str]:
    remarks = []
    if len(views) < len(findings.pages):
        remarks.append(
            f"Only {len(views):,} of the {len(findings.pages):,} pages are listed and drawn: each participant's "
            "flagged trials, then their first ones. The totals and pooled heat maps count all. "
            "For the rest, report on fewer participants, or use gazerig.Figures."
        )
    if payloads.missing:
        remarks.append(
            f"Pictures that could not be found are drawn as outlines: {len(payloads.missing):,}. "
            "A recording holds only their names. Put them back, or an experiment's in the recording's folder."
        )
    if payloads.over_limit:
        remarks.append(
            f"Pictures past the first {MAX_PICTURE_BYTES // 10**6} MB are drawn as outlines: "
            f"{len(payloads.over_limit):,}. To see them, report on fewer participants."
        )
    if payloads.missing_files:
        remarks.append(
            f"Pictures of pages that are missing or damaged: {len(payloads.missing_files):,}. Their words are "
            f"drawn instead. Restore the folder {PICTURE_FOLDER} from a backup."
        )
    if payloads.tiles_over_limit:
        remarks.append(
            f"Past the first {MAX_PICTURE_BYTES // 10**6} MB of pictures, pages that scroll are drawn as their "
            "words alone. To see them, report on fewer participants."
        )
    return remarks


def _people(findings: Findings, views: list[PageView]) -> list[dict[str, Any]]:
    """Each participant's row, with their `checks`, `screen` and `listed` trials. A trial's `link` is to its first page."""
    listed: dict[str | None, dict[str, Any]] = defaultdict(dict)
    for view in views:
        participant, trial = view.trial_key
        names = {"trial": trial} if participant is None else {"participant": participant, "trial": trial}
        about = {"link": f"#{urlencode(names)}", "verdict": findings.verdicts.get(view.trial_key)}
        listed[participant].setdefault(trial, view.trial | about)
    checks = findings.checks.rows_by_key("participant", named=True)
    validations = findings.checks.filter(pl.col("accepted")).rows_by_key("participant", named=True)
    return [
        row
        | {
            "listed": list(listed[name].values()),
            "checks": checks.get(name, []),
            "maps": [(check, quality.dots_view(check["dots"])) for check in validations.get(name, [])],
        }
        for row in findings.participants.iter_rows(named=True)
        for name in [row["participant"]]
    ]


def _index(findings: Findings, views: list[PageView], payloads: Payloads, is_mixed: bool) -> dict[str, Any]:
    """What the viewer needs of every page at once. It has all the corrections, also of pages that are not listed."""
    ids, applied = findings.trial_ids, findings.corrections
    corrections = sorted((ids[key], start_us, line) for key, start_us, line in applied)
    known = {view.trial_key for view in views} | {key for key, *_ in applied}
    return {
        "trials": {
            trial_id: {"participant": key[0], "trial": key[1]}
            for key, trial_id in ids.items()
            if key in known
        },
        "pages": [
            {
                "trialId": ids[view.trial_key],
                "page": view.page,
                "label": (view.trial["participant"] or "")
                + " (simulated)" * (is_mixed and view.trial["simulated"]),
                "name": view.name,
                "flags": view.trial["flags"],
                "hasLines": view.has_lines,
                "confidence": view.line_confidence,
                "layout": payloads.ids[view.layout],
                "text": payloads.ids[view.text],
            }
            for view in views
        ],
        "corrections": corrections,
        "base": hashlib.sha256(repr(corrections).encode()).hexdigest()[:8],
        "leastConfidence": flags.MIN_LINE_CONFIDENCE,
        "measures": [measure._asdict() for measure in SHADINGS],
        "valueColours": style.VALUE_COLOURS,
        "lineColours": style.LINE_COLOURS,
        "greyColour": style.GREY,
    }
