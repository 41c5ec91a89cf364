"""Diarize files through the API, and print the seconds that each stage took."""

import json
import logging
import sys
from collections import Counter

import diarkit

seconds: Counter[str] = Counter()


class StageTimes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _, stage, elapsed = record.args
        seconds[stage] += elapsed


logger = logging.getLogger("diarkit.api.diarizer")
logger.setLevel(logging.DEBUG)
logger.addHandler(StageTimes())
diarizer = diarkit.Diarizer(**json.loads(sys.argv[1]))
for file in sys.argv[2:]:
    diarizer(file)
print(json.dumps(seconds))
