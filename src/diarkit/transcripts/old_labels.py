"""Speaker labels that are already in the text of cues, ours or another tool's."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

# Each has words after it.
FORMS = (
    re.compile(r"\s*\[((?:[^\[\]\n]|\[[^\[\]\n]*\])+)\]:?\s+(?=\S)"),  # `[Ann] `, `[SPEAKER_00]: `
    re.compile(r"\s*\((speaker [\d?]+)\)\s+(?=\S)"),
    re.compile(r"\s*([^\s:\uff1a<{-][^:\uff1a?!\n]{0,79})(?::\s+|\uff1a\s*)(?=\S)"),  # `Lee, Ann (she/her): `
)
NUMBERED = re.compile(r"(?:speaker|spk)[ _-]?(?:\d+|[a-z?])", re.IGNORECASE)
CLAUSE = re.compile(r"[A-Z]\S*(?: \S+)*?(?: [a-z]+,?){3}")  # as in `Now for the news: `


def without_labels(texts: Sequence[str], speakers: Collection[str]) -> list[str]:
    """`[Music]` and `Note:` look like labels. So one must name a speaker, or else every cue must have its like."""
    names = {name.replace("_", " ") for name in speakers}  # RTTM has no spaces.

    def speakers_label(line: str) -> re.Match[str] | None:
        labels = filter(None, (form.match(line) for form in FORMS))
        return next(
            (each for each in labels if each[1].replace("_", " ") in names or NUMBERED.fullmatch(each[1])), None
        )

    def bare(line: str) -> str:
        while label := speakers_label(line):  # Labels may have been doubled already.
            line = line[label.end() :]
        return line

    if common := next((form for form in FORMS if _is_everywhere(form, texts)), None):
        texts = [text[label.end() :] if (label := common.match(text)) else text for text in texts]
    return ["\n".join(map(bare, text.split("\n"))) for text in texts]


def _is_everywhere(form: re.Pattern[str], texts: Sequence[str]) -> bool:
    names = Counter(label[1] if (label := form.match(text)) else "" for text in texts if text.strip())
    are_clauses = all(count == 1 for count in names.values()) and any(map(CLAUSE.fullmatch, names))
    return len(texts) > 1 and "" not in names and not are_clauses
