"""One job of a diarization stage: read, run the stage on each recording, write."""

import logging
import sys
from collections.abc import Mapping, Sequence
from logging.handlers import BufferingHandler
from pathlib import Path

from diarkit.errors import AudioError
from diarkit.models.model import Model
from diarkit.recipe.experiment import Experiment
from diarkit.recipe.reading import Reader
from diarkit.recipe.writing import Writer
from diarkit.stages.pipeline import Stage
from diarkit.threads import one_thread

log = logging.getLogger(__name__)


def run_stage(
    stage: Stage, experiment: Experiment, files: Mapping[str, Path], recordings: Sequence[str], output: Path
) -> None:
    settings = experiment.settings
    model = Model(experiment.model_folder, settings)
    reader = Reader(files, stage.reads, recordings)
    writer = Writer(output, reader.corpus.sources)
    warnings = BufferingHandler(capacity=sys.maxsize)  # Nobody reads the log of a job that succeeds.
    warnings.setLevel(logging.WARNING)
    logging.getLogger("diarkit.formats").addHandler(warnings)
    with one_thread():
        for recording in recordings:
            known = reader.products(recording)
            try:
                products = stage.run(known, settings, model)
            except AudioError as error:
                log.error("%s", error)
                writer.add_failure(recording, str(error))
            else:
                writer.add(recording, products, reader.segment_ids(recording))
    writer.add_warnings([record.getMessage() for record in warnings.buffer])
    writer.finish()
