"""Speakers written into SRT, WebVTT and Whisper JSON transcripts. All else in them stays as it is."""

import html
import json
import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from diarkit.errors import DiarkitError
from diarkit.files.text import read_text
from diarkit.turn import OUR_NAME

Stretch = tuple[float, float]
SpeakersOf = Callable[[Sequence[Stretch]], list[str]]

TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d+)?"
TIMING = re.compile(rf"\s*({TIME})\s*-->\s*({TIME})(\s.*)?")
WORD_TIME = re.compile(rf"(<{TIME}>)")
AUTOCORRECTED = "\N{EN DASH}\N{EM DASH}\N{RIGHTWARDS ARROW}"  # what word processors make of `-->`
VOICE_TAG = re.compile(r"</?v(?:[ .][^>]*)?>")
JSON_LISTS = ("segments", "words", "word_segments", "chunks", "transcription")  # in Whisper and its ports

log = logging.getLogger(__name__)


def add_speakers(path: Path, speakers_of: SpeakersOf) -> str:
    text = read_text(path)
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        return _add_to_json(text, path, speakers_of)
    return _add_to_subtitles(text, path, speakers_of)


def _seconds(time: str) -> float:
    return sum(float(part) * 60**power for power, part in enumerate(reversed(time.replace(",", ".").split(":"))))


def _add_to_subtitles(text: str, path: Path, speakers_of: SpeakersOf) -> str:
    is_vtt, lines = text.lstrip().startswith("WEBVTT"), text.split("\n")
    cues: dict[int, tuple[list[str], list[Stretch]]] = {}  # by first line of text: its timed parts, and their times
    for index, line in enumerate(lines):
        if not (timing := TIMING.fullmatch(line)):
            if re.match(rf"\s*(\d+:\d[\d\s:.,-]*>\s*\d+:|(\d+:\d\d:\d\d[.,]\d+[\s{AUTOCORRECTED}>-]*){{2}}$)", line):
                raise DiarkitError(f"{path}:{index + 1}: expected times such as 00:01:02,500 --> 00:01:04,000")
            continue
        last = index + 1
        while (
            last < len(lines) and (lines[last] if is_vtt else lines[last].strip()) and not TIMING.fullmatch(lines[last])
        ):
            last += 1
        words = "\n".join(lines[index + 1 : last])
        parts = WORD_TIME.split(VOICE_TAG.sub("", words)) if is_vtt else [re.sub(rf"^\[{OUR_NAME}\] ", "", words)]
        times = [_seconds(time) for time in (timing[1], *(tag[1:-1] for tag in parts[1::2]), timing[2])]
        cues[index] = parts, [(start, max(start, end)) for start, end in pairwise(times)]
    if not cues and text.strip() and not is_vtt:
        raise DiarkitError(f"{path}: not SRT, WebVTT or Whisper JSON: no line is a cue's start and end")

    if is_vtt and VOICE_TAG.search(text):
        log.warning("%s: already has voice tags; they are replaced in the output", path)
    speakers = iter(speakers_of([stretch for _, stretches in cues.values() for stretch in stretches]))
    output, done = [], 0
    for index, (parts, stretches) in cues.items():
        names = [next(speakers) for _ in stretches]
        output += [*lines[done : index + 1], _voiced(parts, names) if is_vtt else f"[{_inert(names[0])}] {parts[0]}"]
        words = "".join(parts)
        done = index + 1 + (words.count("\n") + 1 if words else 0)
    return "\n".join(output + lines[done:])


def _inert(name: str) -> str:
    """SRT has no escapes, and players act on tags in angle brackets and braces."""
    return name.translate(str.maketrans("<>{}", "()()"))


def _voiced(parts: list[str], names: list[str]) -> str:
    """`parts` are texts with word times between them. A voice tag opens wherever the speaker changes."""
    pieces, current = [], None
    for time, words, name in zip(["", *parts[1::2]], parts[::2], names, strict=True):
        if name != current and (words.strip() or len(names) == 1):
            pieces.append(f"{'</v>' if current else ''}<v {html.escape(name, quote=False)}>")
            current = name
        pieces.append(time + words)
    return "".join(pieces) + ("</v>" if len(set(names)) > 1 else "")


def _add_to_json(text: str, path: Path, speakers_of: SpeakersOf) -> str:
    try:
        transcript = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DiarkitError(f"{path}: not valid JSON: {error}") from None
    try:
        lists = [transcript] if isinstance(transcript, list) else [transcript.get(key) for key in JSON_LISTS]
        if all(each is None for each in lists):
            raise KeyError(JSON_LISTS)
        cues = [cue for each in lists for cue in each or ()]
        items, stretches, end = [], [], 0.0
        for cue in cues:
            # What has no times, as numerals have none in WhisperX, follows what came before it.
            start, end = _times(cue, end)
            items.append(cue)
            stretches.append((start, end))
            for word in cue.get("words") or ():
                items.append(word)
                stretches.append(_times(word, start))
                start = stretches[-1][1]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise DiarkitError(f"{path}: not Whisper JSON: expected `segments`, each with a `start` and an `end`") from None
    for item, speaker in zip(items, speakers_of(stretches), strict=True):
        item["speaker"] = speaker
    for cue in cues:
        if cue.get("words"):
            cue["speaker"] = Counter(word["speaker"] for word in cue["words"]).most_common(1)[0][0]
    # A tokenizer may cut a character in half, and such a half can only be written as an escape.
    return json.dumps(transcript, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"


def _times(item: dict[str, Any], fallback: float) -> Stretch:
    if "offsets" in item:  # whisper.cpp
        start, end = (item["offsets"][key] / 1000 for key in ("from", "to"))
    elif "word" in item:
        start, end = item.get("start"), item.get("end")
    else:
        start, end = item.get("timestamp") or (item["start"], item["end"])
    start = fallback if start is None else float(start)
    end = start if end is None else float(end)
    if not math.isfinite(start + end):
        raise ValueError("not a time")
    return start, max(start, end)
