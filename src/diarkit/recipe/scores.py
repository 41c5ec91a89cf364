"""Stage 9's work: scores as a table and as JSON, and a page of errors for each recording."""

from pathlib import Path

from diarkit.api.result import Result
from diarkit.arrays import FRAME_RATE
from diarkit.corpora.corpus import read_corpus, read_labels
from diarkit.export.page import Comparison, format_index, format_page
from diarkit.files.text import write_text
from diarkit.formats.rttm import read_rttm
from diarkit.recipe.experiment import Experiment
from diarkit.recipe.products import PREPARED, locate
from diarkit.recipe.reading import read_lengths
from diarkit.recipe.results import file_name
from diarkit.scoring import Protocol, score_corpus
from diarkit.scoring.recording import Alignment
from diarkit.scoring.report import describe_protocol, format_json, format_table


def write_scores(experiment: Experiment, folder: Path, output: Path) -> None:
    """`output` will become `folder`."""
    labels, found = read_labels(experiment.folder / PREPARED, is_data_dir=True), read_rttm(experiment.folder / "rttm")
    protocol, has_uem = Protocol(*experiment.settings.scoring), bool(labels.uem)
    scores = score_corpus(labels.turns, found, labels.uem or None, protocol, labels.noscore)
    write_text(output / "scores.txt", format_table(scores, protocol, has_uem))
    write_text(output / "scores.json", format_json(scores, protocol, has_uem))

    sources, files = (
        read_corpus(experiment.folder / PREPARED, is_data_dir=True).sources,
        locate(experiment.folder, "09"),
    )
    lengths, rules = read_lengths(files["frames"]) if "frames" in files else {}, describe_protocol(protocol, has_uem)
    pages = {name: f"pages/{file_name(name, 'html')}" for name in scores if name in lengths}
    for name, page in pages.items():
        reference, turns, audio = labels.turns[name], found.get(name, []), sources[name]
        errors = Alignment(
            reference, turns, labels.uem.get(name), protocol, labels.noscore.get(name, ())
        ).error_regions()
        result = Result(name, lengths[name] / FRAME_RATE, turns, audio=audio if isinstance(audio, Path) else None)
        comparison = Comparison(reference, errors, f"DER {scores[name].der:.1f} % ({rules}).")
        write_text(output / page, format_page(result, folder / "pages", comparison))
    write_text(output / "index.html", format_index(scores, pages, rules))
