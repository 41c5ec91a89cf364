"""Transcripts to read: a paragraph a turn, with its time and its speaker."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from diarkit.files.user_files import saving
from diarkit.transcripts.subtitles import timestamp
from diarkit.transcripts.transcript import Transcript, plain, running_text

MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>&~|$]")  # Those that act only at the start of a line never stand there.


class Paragraph(NamedTuple):
    time: str
    speaker: str
    text: str


def paragraphs(transcript: Transcript) -> Iterator[Paragraph]:
    for speaker, run in groupby(transcript.split_by_speaker(), key=lambda segment: segment.speaker):
        turn = list(run)
        time = timestamp(turn[0].start).partition(".")[0]
        yield Paragraph(time, plain(speaker), running_text(turn))


def format_plain_text(transcript: Transcript) -> str:
    return "\n".join(f"[{time}] {speaker}: {text}\n" for time, speaker, text in paragraphs(transcript))


def escape_markdown(text: str) -> str:
    return MARKDOWN_SIGN.sub(r"\\\g<0>", text)


def format_markdown(transcript: Transcript) -> str:
    return "\n".join(
        f"{time} **{escape_markdown(speaker)}:** {escape_markdown(text)}\n"
        for time, speaker, text in paragraphs(transcript)
    )


def write_docx(transcript: Transcript, title: str, path: Path) -> None:
    import docx  # Slow to import, and most runs write another format.

    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.add_heading(plain(title), level=1)
    end = document.add_paragraph()  # `add_paragraph` searches all earlier ones, which is slow for long recordings.
    for time, speaker, text in paragraphs(transcript):
        paragraph = end.insert_paragraph_before(f"[{time}] ")
        paragraph.add_run(f"{speaker}:").bold = True
        paragraph.add_run(f" {text}")
    document.element.body.remove(document.element.body.p_lst[-1])
    document.save(dated := io.BytesIO())
    # Without its dates, the same transcript gives the same bytes, so a second run leaves no backup.
    with saving(path) as temporary, zipfile.ZipFile(dated) as source, zipfile.ZipFile(temporary, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
