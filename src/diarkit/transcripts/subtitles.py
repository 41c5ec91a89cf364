"""SRT and WebVTT: reading them, putting speakers into them, and writing new ones."""

import html
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from diarkit.errors import DiarkitError
from diarkit.transcripts.old_labels import without_labels
from diarkit.transcripts.transcript import Original, Segment, Transcript, Word, plain

TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d+)?"
TIMING = re.compile(rf"\s*({TIME})\s*-->\s*({TIME})(\s.*)?")
WORD_TIME = re.compile(rf"(<{TIME}>)")
AUTOCORRECTED = "\N{EN DASH}\N{EM DASH}\N{RIGHTWARDS ARROW}"  # what word processors make of `-->`
VOICE_TAG = re.compile(r"</?v(?:[\s.][^>]*)?>")
STYLE_TAG = re.compile(r"<(/?)(c|i|b|u|ruby|rt|lang|font)(?:[\s.][^<>]*)?>", re.IGNORECASE)
SRT_OVERRIDE = re.compile(r"\{\\[^{}]*\}")
FLASH = 0.05  # seconds: YouTube scrolls its captions with cues shorter than this

log = logging.getLogger(__name__)


@dataclass
class Cue:
    lines: range  # of its text, in the file
    start: float
    end: float
    text: str
    repeated: str = ""  # A rolling caption shows the line before once more, above `text`.
    repeats: Segment | None = None
    segment: Segment | None = None


def parse_subtitles(text: str, path: Path, speakers: Collection[str]) -> Transcript:
    is_vtt, lines = text.lstrip().startswith("WEBVTT"), text.split("\n")
    cues = list(_find_cues(lines, is_vtt, path))
    if not cues and text.strip() and not is_vtt:
        raise DiarkitError(f"{path}: not SRT, WebVTT or Whisper JSON: no line is a cue's start and end")
    texts = [VOICE_TAG.sub("", cue.text) if is_vtt else cue.text for cue in cues]
    texts = without_labels(texts, {*speakers, *map(_inert, speakers)})
    if texts != [cue.text for cue in cues]:
        log.warning("%s: already has speaker labels; they are replaced in the output", path)

    segments: list[Segment] = []
    is_rolling = False
    for cue, own_text in zip(cues, texts, strict=True):
        cue.text = own_text
        first, newline, rest = own_text.partition("\n")
        if segments and _spoken(first, is_vtt).strip() == segments[-1].text.strip().rpartition("\n")[2] != "":
            is_flash = cue.end - cue.start < FLASH
            is_rolling |= (is_flash and cue.end > cue.start) or bool(WORD_TIME.search(rest))
            if is_rolling and (is_flash or rest.strip()):
                cue.repeated, cue.repeats, cue.text = first, segments[-1], newline + rest
        if cue.text.strip() or not cue.repeats:
            cue.segment = _segment(cue, is_vtt)
            segments.append(cue.segment)
    return Transcript(segments, Original("vtt" if is_vtt else "srt", partial(_with_speakers, lines, cues, is_vtt)))


def format_srt(transcript: Transcript) -> str:
    def inert_tags(text: str) -> str:
        return re.sub(r"</?[a-zA-Z][^<>]*>|\{\\[^{}]*\}", lambda tag: _inert(tag[0]), text)

    return "".join(
        f"{number}\n{_timing(cue).replace('.', ',')}\n[{_inert(cue.speaker)}] {inert_tags(plain(cue.text))}\n\n"
        for number, cue in enumerate(transcript.split_by_speaker(), start=1)
    )


def format_vtt(transcript: Transcript) -> str:
    return "WEBVTT\n" + "".join(
        f"\n{_timing(cue)}\n{_voice_tag(cue.speaker)}{html.escape(plain(cue.text), quote=False)}\n"
        for cue in transcript.split_by_speaker()
    )


def timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(max(seconds, 0) * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"


def _timing(segment: Segment) -> str:
    return f"{timestamp(segment.start)} --> {timestamp(max(segment.end, segment.start + 0.001))}"


def _seconds(time: str) -> float:
    return sum(float(part) * 60**power for power, part in enumerate(reversed(time.replace(",", ".").split(":"))))


def _find_cues(lines: Sequence[str], is_vtt: bool, path: Path) -> Iterator[Cue]:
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
        start, end = _seconds(timing[1]), _seconds(timing[2])
        yield Cue(range(index + 1, last), start, max(start, end), "\n".join(lines[index + 1 : last]))


def _spoken(marked_up: str, is_vtt: bool) -> str:
    text = STYLE_TAG.sub("", marked_up)
    return html.unescape(WORD_TIME.sub("", text)) if is_vtt else SRT_OVERRIDE.sub("", text)


def _segment(cue: Cue, is_vtt: bool) -> Segment:
    parts = WORD_TIME.split(cue.text)
    if not is_vtt or len(parts) == 1:
        return Segment(cue.start, cue.end, _spoken(cue.text, is_vtt))
    times = pairwise([cue.start, *(_seconds(tag[1:-1]) for tag in parts[1::2]), cue.end])
    texts = [_spoken(part, is_vtt) for part in parts[::2]]
    words = [Word(start, max(start, end), text) for (start, end), text in zip(times, texts, strict=True)]
    return Segment(cue.start, cue.end, "", [word for word in words if word.text])


def _with_speakers(lines: Sequence[str], cues: Sequence[Cue], is_vtt: bool) -> str:
    output, done = [], 0
    for cue in cues:
        output += [*lines[done : cue.lines.start], _voiced(cue) if is_vtt else _prefixed(cue)]
        done = cue.lines.stop
    return "\n".join([*output, *lines[done:]])


def _inert(text: str) -> str:
    """SRT has no escapes, and players act on tags in angle brackets and braces."""
    return plain(text).translate(str.maketrans("<>{}", "()()"))


def _prefixed(cue: Cue) -> str:
    lines = ((cue.repeats, cue.repeated), (cue.segment, cue.text.removeprefix("\n")))
    return "\n".join(f"[{_inert(segment.speaker)}] {text}" for segment, text in lines if segment)


def _voice_tag(speaker: str) -> str:
    return f"<v {html.escape(plain(speaker), quote=False)}>"


def _voiced(cue: Cue) -> str:
    """A voice tag opens wherever the speaker changes. Tags must nest, so styles close before it and open again."""
    pieces = [(cue.repeats.speaker, cue.repeated)] if cue.repeats else []
    if cue.segment and cue.segment.words:
        parts, words = WORD_TIME.split(cue.text), iter(cue.segment.words)
        for time, part in zip(["", *parts[1::2]], parts[::2], strict=True):
            spoken = _spoken(part, is_vtt=True)
            speaker = next(words).speaker if spoken else ""
            pieces.append((speaker if spoken.strip() else "", time + part))
    else:
        pieces.append((cue.segment.speaker if cue.segment else "", cue.text))

    output = ""
    voices: list[str] = []
    styles: list[re.Match[str]] = []  # those that are open
    for speaker, text in pieces:
        if speaker and voices[-1:] != [speaker]:
            output += "".join(f"</{style[2]}>" for style in reversed(styles)) + "</v>" * bool(voices)
            output += _voice_tag(speaker) + "".join(style[0] for style in styles)
            voices.append(speaker)
        output += text
        for tag in STYLE_TAG.finditer(text):
            styles = styles[:-1] if tag[1] else [*styles, tag]
    return output + "</v>" * (len(voices) > 1)
