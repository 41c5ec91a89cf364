"""New names for a recording's speakers."""

import unicodedata
from collections.abc import Mapping, Sequence

from diarkit.errors import DiarkitError
from diarkit.files.text import composed
from diarkit.turn import Turn

NOT_TEXT = ("Cc", "Cs", "Zl", "Zp")  # Unicode's categories: controls, halves of characters, and line ends


def checked_name(name: object) -> str:
    """A name as results hold it: one line of any text."""
    if not isinstance(name, str) or not name.strip() or any(unicodedata.category(each) in NOT_TEXT for each in name):
        raise DiarkitError(f"{name!r}: a speaker's name must be one line of text")
    return composed(name.strip())


def renamed_turns(turns: Sequence[Turn], names: Mapping[str, str]) -> list[Turn]:
    """Turns that overlap and come to share a name are joined, since nobody talks twice at once."""
    joined: list[Turn] = []
    latest: dict[str, int] = {}
    for turn in sorted(turns, key=lambda turn: turn.start):
        name = names[turn.speaker]
        if name in latest and turn.start < (before := joined[latest[name]]).end:
            joined[latest[name]] = before._replace(end=max(before.end, turn.end))
        else:
            latest[name] = len(joined)
            joined.append(turn._replace(speaker=name))
    return joined
