"""The JSON of Whisper and its ports: reading it, putting speakers into it, and writing it new."""

import json
import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from diarkit.errors import DiarkitError
from diarkit.files.json_text import decode_json
from diarkit.transcripts.transcript import Original, Segment, Transcript, Word, phrases

Item = dict[str, Any]
Links = list[tuple[Item, Segment | Word]]  # each object of the JSON, and what it takes its speaker from

SEGMENT_LISTS = ("segments", "chunks", "transcription")
WORD_LISTS = ("words", "word_segments")
CONTROL_TOKEN = re.compile(r"\[_\w+\]|<\|.*\|>")  # whisper.cpp's, such as `[_BEG_]`
CHARACTERS_A_SECOND = 14


def parse_json(text: str, path: Path) -> Transcript:
    root = decode_json(text, path)
    links: Links = []
    try:
        segments = _segments({"segments": root} if isinstance(root, list) else root, links)
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        raise DiarkitError(f"{path}: not Whisper JSON: expected `segments`, each with a `start` and an `end`") from None
    return Transcript(segments, Original("json", partial(_with_speakers, root, links)))


def format_json(transcript: Transcript) -> str:
    segments = [asdict(segment) for segment in transcript.split_by_speaker()]
    for word in (word for segment in segments for word in segment["words"]):
        word["word"] = word.pop("text")
    return _dumps({"text": " ".join(segment["text"].strip() for segment in segments), "segments": segments})


def _with_speakers(root: object, links: Links) -> str:
    for item, source in links:
        item["speaker"] = source.speaker
    return _dumps(root)


def _dumps(root: object) -> str:
    # A tokenizer may cut a character in half, and such a half can only be written as an escape.
    return json.dumps(root, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"


def _segments(root: Item, links: Links) -> list[Segment]:
    if all(root.get(key) is None for key in SEGMENT_LISTS + WORD_LISTS):
        raise KeyError(SEGMENT_LISTS)
    cues = [cue for key in SEGMENT_LISTS for cue in root.get(key) or ()]
    word_lists = [root[key] for key in WORD_LISTS if root.get(key)]
    spans = _filled_in(cues)
    own_words = [_words_of(cue, span, links) for cue, span in zip(cues, spans, strict=True)]

    if not cues:
        segments = _in_phrases(_linked(word_lists.pop(0), links) if word_lists else [])
    elif not any(own_words) and not word_lists and _are_words(spans):
        segments = _in_phrases(spans)
        links += zip(cues, spans, strict=True)
    else:
        if word_lists and not any(own_words):  # OpenAI's API lists the words apart from their segments.
            starts = [span.start for span in spans]
            for word in _linked(word_lists.pop(0), links):
                own_words[_index_at(starts, word.start + min(word.end - word.start, 0.2) / 2)].append(word)
        segments = [Segment(s.start, s.end, s.text, words) for s, words in zip(spans, own_words, strict=True)]
        for cue, segment in zip(cues, segments, strict=True):
            links += [(item, segment) for item in (cue, *(() if segment.words else _word_items(cue)))]
    source_of = {id(item): source for item, source in links}
    nested = [source_of.get(id(item), source_of[id(cue)]) for cue in cues for item in _word_items(cue)]
    for copies in word_lists:  # WhisperX lists every word a second time, and the two lists must agree.
        links += zip(copies, nested if len(nested) == len(copies) else _found_by_time(copies, segments), strict=True)
    return segments


def _found_by_time(items: Sequence[Item], segments: Sequence[Segment]) -> list[Segment | Word]:
    sources: list[Segment | Word] = []
    for segment in segments:
        sources += segment.words or [segment]
    starts = [source.start for source in sources]
    return [sources[_index_at(starts, span.start)] for span in _filled_in(items)]


def _index_at(starts: Sequence[float], time: float) -> int:
    return max(bisect_right(starts, time) - 1, 0)


def _are_words(spans: Sequence[Word]) -> bool:
    """Transformers and whisper.cpp can give each word a segment of its own."""
    is_brief = median(span.end - span.start for span in spans) < 1
    return is_brief and all(len(span.text.split()) < 2 for span in spans)


def _in_phrases(words: Sequence[Word]) -> list[Segment]:
    if not any(word.text.startswith(" ") for word in words):
        for word in words:
            word.text = " " * (not _is_unspaced(word.text)) + word.text
    return [Segment.of_words(phrase) for phrase in phrases(words)]


def _is_unspaced(text: str) -> bool:
    """Whether it starts in a script that puts no spaces between words."""
    return bool(text) and unicodedata.name(text[0], "").startswith(("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO"))


def _word_items(cue: Item) -> list[Item]:
    tokens = (token for token in cue.get("tokens") or () if isinstance(token, dict))  # Whisper's own are numbers.
    return list(cue.get("words") or (each for each in tokens if not CONTROL_TOKEN.fullmatch(_text(each))))


def _words_of(cue: Item, span: Word, links: Links) -> list[Word]:
    items = _word_items(cue)
    if not any((time or 0) > 0 for item in items for time in _times(item, is_word=True)):
        return []
    words: list[Word] = []
    for item, piece in zip(items, _filled_in(items, span), strict=True):
        if words and not cue.get("words") and not piece.text.startswith(" ") and not _is_unspaced(piece.text):
            words[-1].text += piece.text  # A token may be part of a word, or its punctuation.
            words[-1].end = max(words[-1].end, piece.end)
        else:
            words.append(piece)
        links.append((item, words[-1]))
    return words


def _linked(items: Sequence[Item], links: Links) -> list[Word]:
    words = _filled_in(items)
    links += zip(items, words, strict=True)
    return words


def _filled_in(items: Sequence[Item], within: Word | None = None) -> list[Word]:
    """Each item's times and text. A missing start is the end before it. A missing end is where its text would end."""
    times = [_times(item, is_word=within is not None) for item in items]
    spans, end = [], within.start if within else 0.0
    for index, (item, (given_start, given_end)) in enumerate(zip(items, times, strict=True)):
        start = end if given_start is None else given_start
        if given_end is None:
            following = times[index + 1][0] if index + 1 < len(times) else (within.end if within else None)
            given_end = start + len(_text(item)) / CHARACTERS_A_SECOND
            given_end = given_end if following is None else min(given_end, following)
        end = max(start, given_end)
        spans.append(Word(start, end, _text(item)))
    return spans


def _text(item: Item) -> str:
    return str(item.get("word") or item.get("text") or "")


def _times(item: Item, is_word: bool) -> tuple[float | None, float | None]:
    if "offsets" in item:  # whisper.cpp
        start, end = (item["offsets"][key] / 1000 for key in ("from", "to"))
    elif "timestamp" in item:  # Transformers
        start, end = item["timestamp"]
    elif is_word or "word" in item:  # Numerals have no times in WhisperX.
        start, end = item.get("start"), item.get("end")
    else:
        start, end = item["start"], item["end"]
    start, end = (None if time is None else float(time) for time in (start, end))
    if not math.isfinite((start or 0) + (end or 0)):
        raise ValueError("not a time")
    return start, end
