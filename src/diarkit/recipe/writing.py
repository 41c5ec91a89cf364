"""A job's outputs: each recording's products in, Kaldi tables and archives out."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from diarkit.arrays import FRAME_RATE, Spans
from diarkit.files.text import write_text
from diarkit.kaldi import archive
from diarkit.kaldi.datadir import utterance_prefixes
from diarkit.recipe.products import FILES
from diarkit.stages.method import Products


class Writer:
    def __init__(self, folder: Path, recordings: Iterable[str]) -> None:
        """`recordings` are the whole experiment's, since segment ids must sort with those of the other jobs."""
        self.folder = folder
        self.prefixes = utterance_prefixes(recordings)
        self.lines: dict[str, list[str]] = defaultdict(list)

    def add(self, recording: str, products: Products, segment_ids: list[str]) -> None:
        for product, value in products.items():
            if product not in FILES:
                with (self.folder / f"{product}.ark").open("ab") as ark:
                    self.lines[f"{product}.offsets"].append(f"{recording} {archive.append(ark, recording, value)}")
            elif product == "frames":
                self.lines[FILES[product][0]].append(f"{recording} {value}")
            elif product == "labels":
                labels = zip(segment_ids, value.tolist(), strict=True)
                self.lines[FILES[product][0]] += [f"{key} {label + 1}" for key, label in labels]
            else:
                self._add_spans(recording, product, value)

    def _add_spans(self, recording: str, product: str, spans: Spans) -> None:
        prefix = self.prefixes[recording]
        rows = {f"{prefix}{start:07d}-{end:07d}": (start, end) for start, end in spans.tolist()}
        self.lines[FILES[product][0]] += [
            f"{key} {recording} {start / FRAME_RATE:.2f} {end / FRAME_RATE:.2f}" for key, (start, end) in rows.items()
        ]
        if product == "segments":
            self.lines["utt2spk"] += [f"{key} {recording}" for key in rows]
            self.lines["spk2utt"] += [" ".join([recording, *rows])] if rows else []

    def add_failure(self, recording: str, reason: str) -> None:
        self.lines["failed"].append(f"{recording} {' '.join(reason.splitlines())}")

    def add_warnings(self, messages: list[str]) -> None:
        for message in messages:
            self.lines["warnings"].append(message)

    def finish(self) -> None:
        for name, lines in self.lines.items():
            write_text(self.folder / name, "".join(f"{line}\n" for line in lines))
