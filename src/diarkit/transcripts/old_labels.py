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

    def is_speaker(label: re.Match[str]) -> bool:
        name = label[label.lastindex or 0]
        return name in speakers or bool(NUMBERED.fullmatch(name))

    def bare(line: str) -> str:
        while (label := LABEL.match(line)) and is_speaker(label):  # Labels may have been doubled already.
            line = line[label.end() :]
        return line

    rests = (
        text[label.end() :] if label and is_everywhere else text for text, label in zip(texts, labels, strict=True)
    )
    return ["\n".join(map(bare, rest.split("\n"))) for rest in rests]
