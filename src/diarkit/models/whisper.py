"""Speech recognition, which is all faster-whisper's work."""

import logging
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from diarkit.arrays import Array
from diarkit.errors import DiarkitError, MissingExtraError
from diarkit.models.hub import library
from diarkit.transcripts.transcript import Segment, Word

SAMPLE_RATE = 16000

log = logging.getLogger(__name__)


class Whisper:
    """`source` is one of faster-whisper's names, a repository on the hub, or a folder. No `language` detects it."""

    def __init__(self, source: str, language: str | None, threads: int) -> None:
        try:
            faster_whisper = library("faster_whisper")
        except MissingExtraError:
            command = shlex.join([sys.executable, "-m", "pip", "install", "faster-whisper"])
            raise DiarkitError(f"transcribing needs the extra `transcribe`; run: {command}") from None
        if not Path(source).is_dir():
            log.info("loading Whisper's model %s, which is downloaded the first time", source)
        try:
            self._model = faster_whisper.WhisperModel(source, device="cpu", compute_type="int8", cpu_threads=threads)
        except Exception as error:  # The hub, its HTTP client and CTranslate2 share no other base.
            cause = str(error).strip().partition("\n")[0]
            raise DiarkitError(
                f"{source}: could not be loaded ({cause}); --whisper takes a name or a folder of a CTranslate2 model"
            ) from None
        if language is not None and language not in (known := self._model.supported_languages):
            raise DiarkitError(f"--language {language}: {source} knows only {', '.join(sorted(known))}")
        self._language = language

    def segments(self, samples: Array) -> Iterator[Segment]:
        """Each is yielded as soon as it is recognised."""
        # Whisper invents words in silence, and repeats a mistake that it is shown as context.
        segments, _ = self._model.transcribe(
            samples, language=self._language, word_timestamps=True, vad_filter=True, condition_on_previous_text=False
        )
        for segment in segments:
            words = [Word(float(word.start), float(word.end), word.word) for word in segment.words]
            yield Segment(float(segment.start), float(segment.end), segment.text, words)
