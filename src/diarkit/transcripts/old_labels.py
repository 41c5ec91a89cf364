"""Speaker labels that are already in the text of cues, ours or another tool's."""

import re
from collections.abc import Collection, Sequence

# `[Ann] `, `[SPEAKER_00]: `, `(speaker 0) ` or `Ann: `, with words after it
LABEL = re.compile(r"\s*(?:\[([^\]\n]+)\]:?|\((speaker [\d?]+)\)|(\w[\w .'-]{0,30}):)\s+(?=\S)")
NUMBERED = re.compile(r"(?:speaker|spk)[ _-]?(?:\d+|[a-z?])", re.IGNORECASE)


def without_labels(texts: Sequence[str], speakers: Collection[str]) -> list[str]:
    """`[Music]` and `Note:` look like labels. So one must name a speaker, or else every cue must have its like."""
    labels = [LABEL.match(text) for text in texts]
    kinds = {label.lastindex if label else None for label, text in zip(labels, texts, strict=True) if text.strip()}
    is_everywhere = len(texts) > 1 and len(kinds) == 1

    def is_speaker(label: re.Match[str] | None) -> bool:
        name = label[label.lastindex or 0] if label else ""
        return name in speakers or bool(NUMBERED.fullmatch(name))

    def bare(text: str, label: re.Match[str] | None) -> str:
        if not label or not (is_everywhere or is_speaker(label)):
            return text
        rest = text[label.end() :]
        return bare(rest, again) if is_speaker(again := LABEL.match(rest)) else rest

    return [bare(text, label) for text, label in zip(texts, labels, strict=True)]
