"""After a user has edited an experiment's `rttm`, run stage 8's writer on it for the pages and other formats."""

from collections.abc import Iterator
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.arrays import FRAME_RATE
from diarkit.errors import say
from diarkit.export.writers import experiment_files
from diarkit.files.text import parse_seconds, read_text, write_text
from diarkit.formats.parsing import annotation_of
from diarkit.formats.turn_files import read_turns
from diarkit.kaldi.datadir import parse_source, read_table
from diarkit.recipe.lookup import locate
from diarkit.recipe.stamps import DRAWN_FROM, RTTM, Stamp
from diarkit.recipe.step import Step


def redraw(step: Step, stamp: Stamp) -> None:
    """Files that the user has edited too are left alone."""
    key, note = stamp.content(RTTM), step.folder / DRAWN_FROM
    if not key or (note.exists() and read_text(note) == key):
        return
    (home, request), written = step.experiment, []
    for result in _edited_results(step):
        for path, text in experiment_files(result, request.format.split(), request.mirrors_folders, home, home):
            if (name := f"../{path.as_posix()}") in stamp.outputs and not stamp.is_edited(name):
                write_text(home / path, text)
                written.append(name)
    if written:
        write_text(note, key)
        stamp.record([*written, DRAWN_FROM])
        stamp.write()
        say(f"{step.name}: wrote the other formats again, from your rttm")


def _edited_results(step: Step) -> Iterator[Annotation]:
    if (wav := locate(step, "wav.scp")) and (frames := locate(step, "reco2num_frames")):
        sources, turns = read_table(wav, parse_source), read_turns(step.experiment.folder / "rttm")
        for recording, length in read_table(frames, parse_seconds).items():
            audio = source.absolute() if isinstance(source := sources.get(recording), Path) else None
            yield annotation_of(recording, turns.get(recording, []), length / FRAME_RATE, audio)
