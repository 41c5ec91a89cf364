#!/usr/bin/env python3
"""Time the features beside diarization through each interface that has them, and print Markdown rows.

Inputs are made as by speed.py. Each figure is CPU seconds on one core with start-up, then peak memory in MB.
The turns, which also serve as labels, are the default's own, and the transcripts are made up.

example:
  local/benchmark/features.py interviews/*.mp3 --voices samples --sizes 2x30s 6x10m 60x10m 1x10h
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from stopwatch import COMMAND, on_cores, timed, write_audio

from diarkit.cli.script import script_parser
from diarkit.errors import reporting_to_stderr
from diarkit.paths import RECIPE

PYTHON = "from pathlib import Path; import diarkit; diarizer = diarkit.Diarizer(); "
EACH_RESULT = "for file in sorted(Path('audio').iterdir()): {}(diarizer(file, embeddings=True))"
# Each feature's arguments for the command, its code for the API, and its options for the recipe.
FEATURES = {
    "`--voices`": (
        "diarize audio --voices voices",
        PYTHON + "known = diarkit.KnownVoices('voices', diarizer)\n" + EACH_RESULT.format("known.name"),
        "--audio audio --voices voices --exp named",
    ),
    "`--index`": (
        "diarize audio --index command.db",
        PYTHON + "index = diarkit.SpeakerIndex('api.db')\n" + EACH_RESULT.format("index.add"),
        "--audio audio --index recipe.db --exp linked",
    ),
    "`assign`": (
        "assign words --rttm turns -o said/",
        "from pathlib import Path; import diarkit\n"
        "for file in Path('words').iterdir(): diarkit.assign(file, f'turns/{file.stem}.rttm')",
        "",
    ),
    "`convert` to TextGrid": ("convert turns --format textgrid -o grids/", "", ""),
    "`convert` to pages": ("convert turns --format html -o pages/", "", ""),
    "`score` with intervals": (
        "score --ref turns --hyp turns --format markdown",
        "import diarkit; diarkit.evaluate('turns', 'turns').format('markdown')",
        "",
    ),
    "`adapt`": ("adapt audio -o adapted", "", ""),
}


def write_transcript(path: Path, seconds: int) -> None:
    words = [{"word": " word", "start": index / 3, "end": index / 3 + 0.3} for index in range(3 * seconds)]
    sentences = [words[first : first + 9] for first in range(0, len(words), 9)]
    segments = [
        {"start": own[0]["start"], "end": own[-1]["end"], "text": " word" * len(own), "words": own} for own in sentences
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"segments": segments}))


def cell(*command: object) -> str:
    timing = timed(*command)
    return f"{timing.cpu:.2f}; {timing.megabytes:.0f}"


def time_features(sources: list[Path], voices: Path, size: str) -> None:
    files, seconds = write_audio(sources, size, Path("audio"))
    Path("voices").symlink_to(voices)
    timed(*COMMAND, "diarize", "audio", "-o", "turns")
    for file in files:
        write_transcript(Path("words", f"{file.stem}.json"), seconds // len(files))
    for feature, (command, code, recipe) in FEATURES.items():
        if command.startswith("adapt"):  # It comes last, since the recipe would score against these labels.
            if len(files) == 1:
                return
            shutil.copytree("turns", "audio", dirs_exist_ok=True)
        cells = [
            cell(*COMMAND, *command.split()),
            code and cell(sys.executable, "-c", code),
            recipe and cell(RECIPE / "run.sh", *recipe.split()),
        ]
        print("|", " | ".join([size, feature, *cells]), "|", flush=True)


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("audio", type=Path, nargs="+")
    parser.add_argument("--voices", type=Path, required=True, metavar="DIR", help="samples, as for `diarize --voices`")
    parser.add_argument("--sizes", nargs="+", default=["2x30s", "6x10m", "60x10m", "1x10h"])
    arguments = parser.parse_args()
    sources, voices = [path.absolute() for path in arguments.audio], arguments.voices.absolute()
    print("| input | feature | command | API | recipe |\n|---|---|---|---|---|")
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch, on_cores(1), chdir(scratch):
            time_features(sources, voices, size)


with reporting_to_stderr():
    main()
