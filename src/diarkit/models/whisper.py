"""Speech recognition, which is all faster-whisper's work."""

import logging
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from diarkit.arrays import Array
from diarkit.errors import DiarkitError, MissingExtraError
from diarkit.models.hub import library
from diarkit.transcripts.transcript import Segment, Word

SAMPLE_RATE = 16000
DEFAULT_MODEL = "turbo"
PINNED = {DEFAULT_MODEL: ("mobiuslabsgmbh/faster-whisper-large-v3-turbo", "0a363e9161cbc7ed1431c9597a8ceaf0c4f78fcf")}

log = logging.getLogger(__name__)


class Whisper:
    """`source` is one of faster-whisper's names, a repository on the hub, or a folder. No `language` detects it."""

    def __init__(self, source: str, language: str | None, threads: int) -> None:
        try:
            faster_whisper = library("faster_whisper")
        except MissingExtraError:
            command = shlex.join([sys.executable, "-m", "pip", "install", "faster-whisper"])
            raise DiarkitError(f"transcribing needs the extra `transcribe`; run: {command}") from None
        try:
            folder = source if Path(source).is_dir() else _fetch(faster_whisper, source)
            self._model = faster_whisper.WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=threads)
        except Exception as error:  # The hub, its HTTP client and CTranslate2 share no other base.
            cause = str(error).strip().partition("\n")[0]
            raise DiarkitError(
                f"{source}: could not be loaded ({cause}); --whisper takes a name or a folder of a CTranslate2 model"
            ) from None
        # The library lists the newest model's languages for every multilingual model.
        token_of = self._model.hf_tokenizer.token_to_id
        known = [code for code in self._model.supported_languages if code == "en" or token_of(f"<|{code}|>")]
        if language is not None and language not in known:
            raise DiarkitError(f"--language {language}: {source} knows only {', '.join(sorted(known))}")
        self.language = known[0] if len(known) == 1 else language

    def detect_language(self, samples: Array) -> tuple[str, float]:
        """Its code and its probability, from the first 30 seconds."""
        language, probability, _ = self._model.detect_language(samples)
        return language, probability

    def segments(self, samples: Array, language: str) -> Iterator[Segment]:
        """Each is yielded as soon as it is recognised. Memory grows with the samples, and silence gets words too."""
        # Whisper repeats a mistake that it is shown as context. The library's speech filter drops distant voices.
        segments, _ = self._model.transcribe(
            samples, language=language, word_timestamps=True, vad_filter=False, condition_on_previous_text=False
        )
        for segment in segments:
            words = [Word(float(word.start), float(word.end), word.word) for word in segment.words]
            yield Segment(float(segment.start), float(segment.end), segment.text, words)


def _fetch(faster_whisper: ModuleType, source: str) -> str:
    """The model's folder in the hub's cache. The hub is asked only if that lacks it, or holds half a download."""
    name, revision = PINNED.get(source, (source, None))
    with suppress(FileNotFoundError):
        cached: str = faster_whisper.download_model(name, revision=revision, local_files_only=True)
        if all(Path(cached, file).is_file() for file in ("model.bin", "config.json", "tokenizer.json")):
            return cached
    log.info("downloading Whisper's model %s", source)
    return str(faster_whisper.download_model(name, revision=revision))
