"""What an experiment leaves for people: the turns, in the format that they asked for."""

from collections.abc import Sequence
from pathlib import Path

from diarkit.api.outcome import result_of, warn_of_surprises
from diarkit.export.suffixes import SUFFIXES
from diarkit.export.writers import format_result
from diarkit.files.text import write_text
from diarkit.recipe.experiment import Experiment
from diarkit.recipe.products import locate
from diarkit.recipe.reading import Reader


def file_name(recording: str, format: str, is_tree: bool = False) -> str:
    """Results mirror a tree of audio. An id from wav.scp may hold any slashes and dots, so it stays one name."""
    return (recording if is_tree else recording.replace("%", "%25").replace("/", "%2F")) + SUFFIXES[format]


def write_results(experiment: Experiment, recordings: Sequence[str], output: Path) -> None:
    files = locate(experiment.folder, "08") | {path.stem: path for path in output.glob("*.scp")}
    reader, forms, lines = Reader(files, ["turns"], recordings), experiment.request.format.split(), []
    for recording in sorted(recordings):
        products = reader.products(recording)
        result = result_of(recording, products)
        warn_of_surprises(result, products, experiment.settings)
        lines.append(result.format("rttm"))
        for form in set(forms) - {"rttm"}:
            name = Path(form, file_name(recording, form, is_tree=bool(experiment.request.audio and "/" in recording)))
            write_text(output / name, format_result(result, form, experiment.folder / name.parent))
    write_text(output / "rttm", "".join(lines))
