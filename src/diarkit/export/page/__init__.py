"""Offline web pages: one recording's timeline, and an index of scored recordings."""

import base64
import hashlib
import html
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import NamedTuple
from urllib.parse import quote

from diarkit.annotation import Annotation
from diarkit.scoring.figures import Score
from diarkit.turn import Turn

HERE = Path(__file__).parent


class Comparison(NamedTuple):
    reference: Sequence[Turn]
    errors: Mapping[str, Sequence[Sequence[float]]]  # (start, end) rows by kind
    caption: str


def format_page(
    result: Annotation,
    folder: Path | None,
    comparison: Comparison | None = None,
    *,
    words: Sequence[tuple[float, float, str, str | None]] = (),
) -> str:
    """The audio is linked, not embedded: from `folder` if that is where the page will lie.

    `words` are (start, end, text, speaker), in reading order. The page puts a space between them.
    """
    lanes = _lanes("found", result.turns)
    if comparison:
        lanes += _lanes("reference", comparison.reference)
        lanes += [{"group": "errors", "name": kind, "spans": rows} for kind, rows in comparison.errors.items()]
    link = _link(result.audio, folder) if result.audio else None
    content = {"duration": result.duration, "audio": link, "lanes": lanes, "words": list(words)}
    data = json.dumps(content, separators=(",", ":"))

    total = sum(result.talk_time.values())
    rows = [
        _row(
            html.escape(name),
            _clock(seconds),
            f"{seconds / total:.0%}",
            f'<meter value="{seconds / total:.3f}"></meter>',
        )
        for name, seconds in result.talk_time.items()
    ]
    summary = f"{_clock(result.duration)} long, {len(rows)} speaker{'s' * (len(rows) != 1)}."
    body = _template("recording.html").substitute(
        summary=html.escape(f"{summary} {comparison.caption}" if comparison else summary),
        rows="".join(rows),
        data=data.replace("<", "\\u003c"),  # A name could otherwise close the script element.
    )
    return _document(result.recording, body, script=_template("timeline.js").template)


def format_index(scores: Mapping[str, Score], pages: Mapping[str, str], protocol: str) -> str:
    """Recordings, the worst first. `pages` has the relative path of each that has a page."""

    def row(name: str, score: Score) -> str:
        figures = (f"{figure:.1f}" for figure in (score.der, score.miss, score.false_alarm, score.confusion))
        return _row(name, *figures, f"{score.hypothesis_speakers} of {score.reference_speakers}")

    def link(name: str) -> str:
        return f'<a href="{quote(pages[name])}">{html.escape(name)}</a>' if name in pages else html.escape(name)

    ranked = sorted(scores, key=lambda name: -scores[name].der if scores[name].speaker_time else 1)
    rows = "".join(row(link(name), scores[name]) for name in ranked)
    total = row("all", sum(scores.values(), Score()))
    return _document(
        "Recordings, worst first",
        _template("index.html").substitute(protocol=html.escape(protocol), rows=rows, total=total),
    )


def _link(audio: Path, folder: Path | None) -> str:
    if folder:
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            relative = os.path.relpath(audio.resolve(), folder.resolve())
            return quote(os.fsencode(relative.replace(os.path.sep, "/")))
    return audio.resolve().as_uri()


def _lanes(group: str, turns: Sequence[Turn]) -> list[dict[str, object]]:
    spans: dict[str, list[tuple[float, float]]] = {}
    for turn in turns:
        spans.setdefault(turn.speaker, []).append((round(turn.start, 2), round(turn.end, 2)))
    return [{"group": group, "name": name, "spans": own} for name, own in spans.items()]


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}" if minutes >= 60 else f"{minutes}:{rest:02d}"


def _row(heading: str, *cells: str) -> str:
    return f'<tr><th scope="row">{heading}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>\n'


def _template(name: str) -> Template:
    return Template((HERE / name).read_text(encoding="utf-8"))


def _document(title: str, body: str, script: str = "") -> str:
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _template("document.html").substitute(title=html.escape(title), body=body, script=script, digest=digest)
