"""A result as JSON, with the figures that describe a conversation."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

from diarkit.annotation import Annotation
from diarkit.scoring.timeline import Timeline, as_spans
from diarkit.turn import Turn


def format_record(result: Annotation) -> str:
    """One line, so that several recordings make JSON Lines."""
    spans = as_spans(result.turns)
    timeline = Timeline(spans)
    talking = timeline.depth(spans)
    record = {
        "recording": result.recording,
        "source": str(result.audio) if result.audio else None,
        "duration": result.duration,
        "silence": round(max(0.0, result.duration - float(timeline.seconds @ (talking > 0))), 3),
        "overlap": round(float(timeline.seconds @ (talking > 1)), 3),
        "speakers": _speakers(result),
        "turns": [turn._asdict() for turn in result.turns],
    }
    # A path may hold bytes that are not UTF-8, which can only be written as escapes.
    return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"


def _speakers(result: Annotation) -> list[dict[str, object]]:
    lengths: dict[str, list[float]] = {}
    for turn in result.turns:
        lengths.setdefault(turn.speaker, []).append(turn.end - turn.start)
    interruptions, records = _interruptions(result.turns), []
    for name, seconds in result.talk_time.items():
        record: dict[str, object] = {
            "speaker": name,
            "talk_time": seconds,
            "turns": len(lengths[name]),
            "longest_turn": round(max(lengths[name]), 3),
            "interruptions": interruptions[name],
        }
        if name in result.channels:
            record["channel"] = result.channels[name]
        if name in result.match_scores:
            record["match_score"] = round(result.match_scores[name], 3)
        if voice := result.voices.get(name):
            embedding = [float(str(value)) for value in voice.embedding.astype(np.float32)]  # exact, in few digits
            record["voice"] = {"model": voice.model, "seconds": round(voice.seconds, 3), "embedding": embedding}
        records.append(record)
    return records


def _interruptions(turns: Sequence[Turn]) -> Counter[str]:
    """How often each speaker starts during another's turn and outlasts it. A passing "yes" is no interruption."""
    counts: Counter[str] = Counter()
    going: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: turn.start):
        going = [other for other in going if other.end > turn.start]
        counts[turn.speaker] += any(other.start < turn.start and other.end < turn.end for other in going)
        going.append(turn)
    return counts
