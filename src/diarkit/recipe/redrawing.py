"""After a user has edited an experiment's `rttm`, bring its pages and other formats into line with it."""

from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.arrays import FRAME_RATE
from diarkit.errors import say
from diarkit.export.suffixes import SUFFIXES, file_name
from diarkit.export.writers import format_result
from diarkit.files.text import parse_seconds, read_text, write_text
from diarkit.formats.renaming import renamed_turns
from diarkit.formats.turn_files import read_turns
from diarkit.kaldi.datadir import parse_source, read_table
from diarkit.recipe.lookup import locate
from diarkit.recipe.stamps import DRAWN_FROM, RTTM, Stamp
from diarkit.recipe.step import Step


def redraw(step: Step, stamp: Stamp) -> None:
    """Files that the user has edited too are left alone."""
    key, note = stamp.content(RTTM), step.folder / DRAWN_FROM
    wav, frames = locate(step, "wav.scp"), locate(step, "reco2num_frames")
    if not (key and wav and frames) or (note.exists() and read_text(note) == key):
        return
    sources, turns, written = read_table(wav, parse_source), read_turns(step.experiment.folder / "rttm"), []
    for recording, length in read_table(frames, parse_seconds).items():
        source, own = sources.get(recording), turns.get(recording, [])
        own = renamed_turns(own, {turn.speaker: turn.speaker for turn in own})  # A TextGrid holds no self-overlap.
        seconds = max([length / FRAME_RATE, *(turn.end for turn in own)])
        result = Annotation(recording, seconds, own, audio=source.absolute() if isinstance(source, Path) else None)
        for form in SUFFIXES:
            for name in {f"../{form}/{file_name(recording, form, mirror)}" for mirror in (False, True)}:
                if name in stamp.outputs and not stamp.is_edited(name):
                    path = step.experiment.folder / name.removeprefix("../")
                    write_text(path, format_result(result, form, path.parent))
                    written.append(name)
    if written:
        write_text(note, key)
        others = stamp.outputs
        stamp.record([*written, DRAWN_FROM])
        stamp.outputs = others | stamp.outputs
        stamp.write()
        say(f"{step.name}: wrote the other formats again, from your rttm")
