"""The scorer's weights and least scores for matching across recordings, where a voice varies more than within one."""

import logging
from functools import cache

from diarkit.algorithms.recognition import Recogniser
from diarkit.algorithms.scorer import Scorer
from diarkit.errors import DiarkitError
from diarkit.files.json_text import read_json
from diarkit.models.model import SHIPPED_MODEL

FILE = SHIPPED_MODEL / "recognisers.json"

log = logging.getLogger(__name__)


@cache
def recogniser_for(identity: str) -> Recogniser:
    """A model that has none of its own gets that of the shipped model of its kind."""
    known = read_json(FILE)
    kin = [name for name in known if name.partition(":")[0] == identity.partition(":")[0]]
    if not kin:
        raise DiarkitError(f"the embedding {identity} cannot match voices across recordings; use default or accurate")
    if identity not in kin:
        log.warning("the embedding %s is matched with the thresholds of %s; check its false matches", identity, kin[0])
    entry = known.get(identity, known[kin[0]])
    return Recogniser(Scorer(entry["weights"]), entry["to_link"], entry["to_name"])
