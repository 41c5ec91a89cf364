"""Offline web pages: one recording's timeline, and an index of scored recordings."""

import base64
import hashlib
import html
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from string import Template
from typing import NamedTuple
from urllib.parse import quote

from diarkit.annotation import Annotation
from diarkit.audio.sources import to_id
from diarkit.export.page.playable_copy import playable_copy
from diarkit.scoring.figures import Score
from diarkit.turn import Turn

HERE = Path(__file__).parent
# One script in the page, in this order. Each file says its job in its first comment.
SCRIPTS = (
    *("common", "corrections", "audio_source", "player", "timeline"),
    *("navigation", "speaker_controls", "transcript", "saving", "start"),
)

Spans = Sequence[Sequence[float]]  # rows of start and end
Words = Iterable[tuple[float, float, str, str | None]]  # rows of start, end, text and speaker


class Comparison(NamedTuple):
    reference: Sequence[Turn]
    errors: Mapping[str, Spans]  # by kind
    unscored: Spans
    partners: Mapping[str, str]  # the found speaker for each reference speaker who has one
    score: Score
    protocol: str


def format_page_file(
    result: Annotation, path: Path, home: Path | None = None, comparison: Comparison | None = None, *, words: Words = ()
) -> str:
    """The text for `path`. Audio that browsers cannot play is copied beside it. Both may later move to `home`."""
    folder = home or path.parent
    if copy := playable_copy(result.audio, path):
        result = replace(result, audio=folder / copy.name)
    return format_page(result, folder, comparison, words=words)


def format_page(
    result: Annotation, folder: Path | None, comparison: Comparison | None = None, *, words: Words = ()
) -> str:
    """The audio is linked, not embedded: from `folder` if that is where the page will lie.

    `words` are in reading order. Each has the space before it, if there is one.
    """
    turns = sorted(result.turns, key=lambda turn: turn[:2])
    numbers = {name: number for number, name in enumerate(result.speakers)}
    content = {
        "recording": to_id(result.recording),
        "duration": result.duration,
        "audioName": result.audio.name if result.audio else None,
        "audioLinks": _audio_links(result.audio, folder) if result.audio else [],
        "speakers": list(numbers),
        "turns": [(round(turn.start, 3), round(turn.end, 3), numbers[turn.speaker]) for turn in turns],
        "words": list(words),
        "comparedLanes": _compared_lanes(comparison) if comparison else [],
    }
    body = _template("recording.html").substitute(
        comparison=_describe(comparison, result.speakers) if comparison else "",
        # A name could otherwise close the script element.
        data=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return _document(result.recording, body, script="".join(_template(f"{name}.js").template for name in SCRIPTS))


def format_index(
    scores: Mapping[str, Score], pages: Mapping[str, str], protocol: str, unreferenced: Iterable[str] = ()
) -> str:
    """Recordings, the worst first, then the `unreferenced`. `pages` has the relative path of each that has a page."""

    def row(name: str, score: Score) -> str:
        rates = (score.der, score.miss, score.false_alarm, score.confusion)
        figures = (f"{rate:.1f}" if score.speaker_time else "" for rate in rates)
        return _row(name, *figures, f"{score.hypothesis_speakers} of {score.reference_speakers}", _remark(score))

    def link(name: str) -> str:
        return f'<a href="{quote(pages[name])}">{html.escape(name)}</a>' if name in pages else html.escape(name)

    ranked = sorted(scores, key=lambda name: -scores[name].der if scores[name].speaker_time else 1)
    rows = "".join(row(link(name), scores[name]) for name in ranked)
    rows += "".join(_row(html.escape(name), *[""] * 5, "not scored: it has no reference") for name in unreferenced)
    total = row("all", sum(scores.values(), Score()))
    return _document(
        "Recordings, worst first",
        _template("index.html").substitute(protocol=html.escape(protocol), rows=rows, total=total),
    )


def _remark(score: Score) -> str:
    if not score.speaker_time:
        return "no reference speech is left to score"
    return "" if score.hypothesis_speakers else "no turns were found, so all speech is missed"


def _describe(comparison: Comparison, found: Sequence[str]) -> str:
    score, partners = comparison.score, comparison.partners
    parts = f"missed {score.miss:.1f}, false alarm {score.false_alarm:.1f}, confusion {score.confusion:.1f}"
    figures = f"DER {score.der:.1f} %: {parts}" if score.speaker_time else f"No DER: {_remark(score)}"
    pairs = [f"{partner} is {name} in the reference." for name, partner in partners.items()]
    pairs += [f"{name} matches nobody in the reference." for name in found if name not in partners.values()]
    expected = dict.fromkeys(turn.speaker for turn in comparison.reference)
    pairs += [f"{name} of the reference was not found." for name in expected if name not in partners]
    return _template("comparison.html").substitute(
        caption=html.escape(f"{figures} ({comparison.protocol})."), partners=html.escape(" ".join(pairs))
    )


def _audio_links(audio: Path, folder: Path | None) -> list[str]:
    """Where the audio is now, then beside the page, where it is likely to be once the two are sent to someone."""
    return list(dict.fromkeys([_link(audio, folder), quote(os.fsencode(audio.name))]))


def _link(audio: Path, folder: Path | None) -> str:
    if folder:
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            relative = os.path.relpath(audio.resolve(), folder.resolve())
            return quote(os.fsencode(relative.replace(os.path.sep, "/")))
    return audio.resolve().as_uri()


def _compared_lanes(comparison: Comparison) -> list[dict[str, object]]:
    reference: dict[str, list[Sequence[float]]] = {}
    for turn in comparison.reference:
        reference.setdefault(turn.speaker, []).append((round(turn.start, 2), round(turn.end, 2)))
    groups: dict[str, Mapping[str, Spans]] = {"reference": reference, "errors": comparison.errors}
    if comparison.unscored:
        groups["left out"] = {"not scored": comparison.unscored}
    return [
        {"group": group, "name": name, "spans": spans}
        for group, lanes in groups.items()
        for name, spans in lanes.items()
    ]


def _row(heading: str, *cells: str) -> str:
    return f'<tr><th scope="row">{heading}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>\n'


def _template(name: str) -> Template:
    return Template((HERE / name).read_text(encoding="utf-8"))


def _document(title: str, body: str, script: str = "") -> str:
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _template("document.html").substitute(title=html.escape(title), body=body, script=script, digest=digest)
