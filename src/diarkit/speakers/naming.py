"""What `--voices` and `--index` do to each result, for the command and the recipe alike."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from diarkit.api.diarizer import Diarizer
from diarkit.api.result import Result
from diarkit.corpora.corpus import Corpus
from diarkit.errors import AudioError
from diarkit.speakers.index import SpeakerIndex
from diarkit.speakers.known_voices import KnownVoices

Outcomes = Generator[Result | AudioError, None, None]


class Naming:
    def __init__(self, diarizer: Diarizer, voices: Path | None, index: Path | None) -> None:
        self.known = KnownVoices(voices, diarizer) if voices else None
        self.index = SpeakerIndex(index) if index else None
        # A call's second channel must not replace its first in the index.
        chosen = {kind: diarizer.settings[f"audio.{kind}"] for kind in ("track", "channel")}
        self.part = " ".join(f"{kind} {number}" for kind, number in chosen.items() if number)
        if self.index and self.known:
            self.index.enrol(self.known)

    def name(self, result: Result, version: str | None = None) -> Result:
        if self.index:
            return self.index.add(result, version, self.part)
        return self.known.name(result) if self.known else result

    def name_all(self, corpus: Corpus, versions: Mapping[str, str], diarize: Callable[[Corpus], Outcomes]) -> Outcomes:
        """In order of id, since who is new depends on who came before. What the index holds is not diarized again."""
        held = {
            recording: file
            for recording, file in corpus.sources.items()
            if self.index and isinstance(file, Path) and self.index.holds(file, versions.get(recording, ""), self.part)
        }
        left = {recording: source for recording, source in corpus.sources.items() if recording not in held}
        with closing(diarize(replace(corpus, sources=left))) as fresh:  # A failure must stop its workers.
            for recording in sorted(corpus.sources):
                if self.index and recording in held:
                    yield replace(self.index.result(held[recording], self.part), recording=recording)
                else:
                    outcome = next(fresh)
                    yield outcome if isinstance(outcome, AudioError) else self.name(outcome, versions.get(recording))
