"""The names that people have: numbers that an index gives, and text that a user gives."""

import re

from diarkit.errors import DiarkitError
from diarkit.formats.renaming import checked_name
from diarkit.turn import OUR_NAME

PERSON_PREFIX = "person"


def is_local(name: str) -> bool:
    """Whether it holds in one recording only."""
    return re.fullmatch(OUR_NAME, name) is not None


def is_number(name: str) -> bool:
    return is_local(name) or re.fullmatch(rf"{PERSON_PREFIX}\d+", name) is not None


def given_name(name: object) -> str:
    text = checked_name(name)
    if is_number(text):
        raise DiarkitError(f"'{text}': names of this form are kept for people who have none; choose another")
    return text
