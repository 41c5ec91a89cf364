#!/usr/bin/env python3
"""Time diarkit through the command, the API and the recipe, beside senko and Kaldi, and print Markdown rows.

Inputs are the AUDIO files end to end, cut to each size, as 16 kHz WAV. If they run out, they are played again, 3 %
slower each time, so that no audio repeats. Everything is pinned to one core unless --nj is more.
Start-up and decoding are counted. Kaldi is timed if its programs are on PATH. It needs Linux.

examples:
  local/benchmark/speed.py interviews/*.mp3 --sizes 1m 10m 1h 10h 1000x10s --by-stage
  local/benchmark/speed.py interview.mp3 --sizes 30m --presets default --senko ~/senko/bin/python
  local/benchmark/speed.py --train data/train
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import kaldi_models
import numpy as np
import soundfile

from diarkit.algorithms.plda import Plda
from diarkit.audio.reader import read_mono
from diarkit.commands.script import script_parser
from diarkit.errors import DiarkitError, reporting_to_stderr
from diarkit.models.ivector_part import IvectorPart
from diarkit.models.model import Model
from diarkit.paths import RECIPE
from diarkit.stages.presets import load_settings

HERE, RATE = Path(__file__).parent, 16000
COMMAND = (sys.executable, "-m", "diarkit")
# A child's peak memory starts from its parent's, so a small process does the measuring.
MEASURE = """import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))"""


def seconds_of(sources: list[Path]) -> Iterator[np.ndarray]:
    for rate in itertools.count(RATE, RATE * 3 // 100):
        for source in sources:
            samples = read_mono(source, rate)
            yield from np.pad(samples, (0, -len(samples) % RATE)).reshape(-1, RATE)


@dataclass
class Stopwatch:
    scratch: Path
    size: str = ""
    seconds: float = 0

    def row(
        self, what: str, cpu: float, wall: float | None = None, megabytes: float | None = None, note: str = ""
    ) -> None:
        others = [f"{wall:.2f}" if wall else "", f"{self.seconds / cpu:.0f}" if self.seconds else ""]
        print(
            f"| {self.size}",
            what,
            f"{cpu:.2f}",
            *others,
            f"{megabytes:.0f}" if megabytes else "",
            f"{note} |",
            sep=" | ",
            flush=True,
        )

    def time(self, what: str, *command: object) -> str:
        """Print a command's row, and return its output."""
        started, environment = time.perf_counter(), os.environ | {"DIARKIT_PYTHON": sys.executable}
        done = subprocess.run(
            [sys.executable, "-c", MEASURE, *map(str, command)], env=environment, capture_output=True, text=True
        )
        if done.returncode:
            raise DiarkitError(f"{what} failed: {done.stderr.strip()[-300:]}")
        output, _, usage = done.stdout.rstrip().rpartition("\n")
        cpu, megabytes = map(float, usage.split())
        self.row(what, cpu, time.perf_counter() - started, megabytes)
        return output

    def make_audio(self, sources: list[Path], size: str) -> list[Path]:
        parts = re.fullmatch(r"(?:(\d+)x)?(\d+)([smh])", size)
        if not parts:
            raise DiarkitError(f"--sizes {size}: expected a size such as 10m, 1h or 1000x10s")
        count, length = int(parts[1] or 1), int(parts[2]) * {"s": 1, "m": 60, "h": 3600}[parts[3]]
        self.size, self.seconds = size, count * length
        shutil.rmtree(self.scratch)
        (self.scratch / "audio").mkdir(parents=True)
        files = [self.scratch / "audio" / f"{index:04d}.wav" for index in range(count)]
        seconds = seconds_of(sources)
        for path in files:
            with soundfile.SoundFile(path, "w", RATE, 1) as file:
                for second in itertools.islice(seconds, length):
                    file.write(second)
        return files

    def by_stage(self, what: str, steps: Path, *options: object) -> None:
        for step in sorted(steps.glob("*.sh")):
            first = options if step.name.startswith("00") else ()
            self.time(f"{what}, {step.stem}", step, *first, self.scratch / what)

    def kaldi(self, file: Path) -> None:
        folder, part = self.scratch / "kaldi", Model(None, load_settings())[IvectorPart]
        folder.mkdir()
        plda = part.backend.plda  # with the extra first dimension of Kaldi's i-vectors
        widened = Plda(np.r_[0, plda.mean], np.c_[np.zeros(len(plda.psi)), plda.transform], plda.psi)
        (folder / "ubm").write_bytes(kaldi_models.diagonal_gmm(part.extractor.ubm))
        (folder / "extractor").write_bytes(kaldi_models.ivector_extractor(part.extractor))
        (folder / "plda").write_bytes(kaldi_models.plda_model(widened))
        starts = {f"a-{index:07d}": 0.75 * index for index in range(int(self.seconds / 0.75) - 1)}
        (folder / "wav.scp").write_text(f"a {file}\n")
        (folder / "segments").write_text("".join(f"{key} a {start} {start + 1.5}\n" for key, start in starts.items()))
        (folder / "spk2utt").write_text(f"a {' '.join(starts)}\n")
        self.time("Kaldi's chain", HERE / "kaldi_chain.sh", folder)


def main(watch: Stopwatch) -> None:
    parser = script_parser(__doc__)
    parser.add_argument("audio", type=Path, nargs="*", default=[RECIPE / "local/demo/demo.opus"])
    parser.add_argument("--sizes", nargs="+", default=["1m", "10m", "1h", "10h", "1000x10s"])
    parser.add_argument("--presets", nargs="+", default=["default", "bic", "bic_plda", "bic_vb_plda"])
    parser.add_argument(
        "--through",
        nargs="+",
        choices=["command", "api", "recipe", "tools"],
        default=["command", "api", "recipe"],
        help="tools: score, assign, split and the page",
    )
    parser.add_argument("--by-stage", action="store_true", help="time the API's and the recipe's stages too")
    parser.add_argument("--nj", type=int, default=1)
    parser.add_argument("--senko", metavar="PYTHON", help="a Python that has senko")
    parser.add_argument(
        "--train", nargs="...", metavar="DATA_DIR", help="time each training stage; run.sh's options may follow"
    )
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-arguments.nj :])
    print("| input | what | CPU s | wall s | times real time | peak MB | note |\n|---|---|---|---|---|---|---|")
    if arguments.train:
        watch.by_stage("training", RECIPE / "steps/train", "--train", *arguments.train)
        return

    audio, jobs = watch.scratch / "audio", ("--nj", arguments.nj)
    for size in arguments.sizes:
        files = watch.make_audio(arguments.audio, size)
        for preset in arguments.presets:
            if "command" in arguments.through:
                watch.time(
                    f"{preset}, command",
                    *COMMAND,
                    "diarize",
                    audio,
                    "--config",
                    preset,
                    *jobs,
                    "-o",
                    watch.scratch / "rttm",
                )
            if "api" in arguments.through:
                found = json.loads(watch.time(f"{preset}, API", sys.executable, HERE / "api_once.py", preset, *files))
                for stage, seconds in found["stages"].items() if arguments.by_stage else ():
                    watch.row(
                        f"{preset}, API, {stage}", seconds, note=f"{found['speakers']} speakers" * (stage == "08_turns")
                    )
            if "recipe" in arguments.through:
                options = ("--audio", audio, "--config", preset)
                watch.time(
                    f"{preset}, recipe", RECIPE / "run.sh", *options, *jobs, "--exp", watch.scratch / f"exp_{preset}"
                )
                if arguments.by_stage:
                    watch.by_stage(preset, RECIPE / "steps", *options)
        if "tools" in arguments.through:
            time_tools(watch, files[0])
        if arguments.senko and len(files) == 1:
            output = watch.time("senko", arguments.senko, HERE / "senko_once.py", files[0])
            watch.row("senko, after start-up", float(output.split()[-1]))
        if shutil.which("ivector-extract") and len(files) == 1 and watch.seconds <= 1800:  # It is cubic in the length.
            watch.kaldi(files[0])


def time_tools(watch: Stopwatch, file: Path) -> None:
    rttm, transcript = watch.scratch / "turns.rttm", watch.scratch / f"{file.stem}.json"
    rttm.write_text(watch.time("diarize", *COMMAND, "diarize", file) + "\n")
    words = [{"word": "word", "start": index / 3, "end": index / 3 + 0.3} for index in range(3 * int(watch.seconds))]
    segments = [
        {"start": words[first]["start"], "end": words[first]["start"] + 3, "words": words[first : first + 9]}
        for first in range(0, len(words), 9)
    ]
    transcript.write_text(json.dumps({"segments": segments}))
    watch.time("diarize --format html", *COMMAND, "diarize", file, "--format", "html")
    watch.time("score", *COMMAND, "score", "--ref", rttm, "--hyp", rttm)
    watch.time("assign", *COMMAND, "assign", transcript, "--rttm", rttm)
    watch.time("split", *COMMAND, "split", file, "--rttm", rttm, "-o", watch.scratch / "split")


with reporting_to_stderr(), tempfile.TemporaryDirectory() as folder:
    main(Stopwatch(Path(folder)))
