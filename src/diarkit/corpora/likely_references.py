"""Telling a reference from the other timed labels that lie beside audio: alignments, chapters, our own results."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median

from diarkit.errors import DiarkitError
from diarkit.formats.renaming import without_self_overlap
from diarkit.formats.turn_files import read_others, warn_of_files
from diarkit.turn import OUR_NAME, Turn

USUAL_TURN = 0.5, 600  # seconds; phones and words are shorter, and milliseconds taken for seconds are longer
MOST_VOICES = 1.5  # at once, on average; tiers that describe the same speech come to 2 or more
DOUBTS = (
    "it is damaged, is diarkit's own result, does not look like speakers' turns, "
    "or disagrees with a file of the same name in another format"
)


def likely_references(beside: Mapping[str, Sequence[Path]]) -> dict[str, list[Turn]]:
    """From each recording's files in formats other than RTTM. Nobody asked for these, so none may stop the run."""
    references: dict[str, list[Turn]] = {}
    passed_over: list[Path] = []
    for recording, files in beside.items():
        likely = [file for file in files if _is_reference(_turns_in([file]))]
        if turns := _turns_in(likely):
            references[recording] = turns
        else:
            passed_over += files
    if passed_over:
        warn_of_files(passed_over, f"is not taken for a reference, since {DOUBTS}")
    return references


def has_our_names(turns: Sequence[Turn]) -> bool:
    """Whether the speakers are numbered as diarkit numbers them."""
    return all(re.fullmatch(OUR_NAME, name) for name in {turn.speaker for turn in turns})


def _turns_in(namesakes: Sequence[Path]) -> list[Turn]:
    """There are none if the files are damaged, disagree, or are about several recordings."""
    with suppress(DiarkitError):
        if namesakes and len(found := read_others(namesakes, namesakes[0].parent)) == 1:
            return found[0].turns
    return []


def _is_reference(turns: Sequence[Turn]) -> bool:
    if has_our_names(turns):
        return False
    lengths = [turn.end - turn.start for turn in turns]
    speech = without_self_overlap([turn._replace(speaker="anyone") for turn in turns])
    return (
        USUAL_TURN[0] <= median(lengths) <= USUAL_TURN[1]
        and sum(lengths) <= MOST_VOICES * sum(span.end - span.start for span in speech)
        and 2 * len({turn.speaker for turn in turns}) <= len(turns)  # People speak again; titles do not recur.
    )
