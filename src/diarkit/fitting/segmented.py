"""A labelled corpus that is segmented and described once, so that ways of clustering it can be compared."""

from collections.abc import Collection
from pathlib import Path

from diarkit.config.settings import Settings
from diarkit.corpora.corpus import read_labelled
from diarkit.fitting.bench import Case
from diarkit.models.model import Model
from diarkit.scoring import Protocol, Score
from diarkit.stages import bic_clustering, merging, turn_making, vb_clustering
from diarkit.stages.method import Products
from diarkit.stages.pipeline import Task, plan

EARLY_CLUSTERING = (bic_clustering.STAGE.name, vb_clustering.STAGE.name)
FINISHING = (merging.STAGE.name, turn_making.STAGE.name)
PROTOCOL = Protocol(skip_overlap=True)


class SegmentedCorpus:
    """Speech regions come from the reference. `settings` choose the features, the segments and the embeddings."""

    def __init__(self, path: Path, settings: Settings, model: Model) -> None:
        corpus, labels = read_labelled(path)
        self.model, self.cases = model, list[Case]()
        describing = [task for task in plan(settings) if task.stage not in EARLY_CLUSTERING + FINISHING]
        for name in sorted(corpus.sources.keys() & labels.turns.keys()):
            known = {"audio": corpus.sources[name], "oracle_speech": [turn[:2] for turn in labels.turns[name]]}
            self.cases.append(Case(0, name, self._after(describing, known), labels))
        self.speakers = [{turn.speaker for turn in labels.turns[case.recording]} for case in self.cases]
        self._clusters: dict[str, list[Products]] = {}

    def clusters(self, settings: Settings, known_count: bool = False) -> list[Products]:
        """Each recording's products as stage 7 receives them."""
        tasks = [task for task in plan(settings) if task.stage in EARLY_CLUSTERING]
        if (key := repr([known_count, *(task.settings for task in tasks)])) not in self._clusters:
            self._clusters[key] = [
                self._after(tasks, {**case.known, "num_speakers": len(speakers)} if known_count else case.known)
                for case, speakers in zip(self.cases, self.speakers, strict=True)
            ]
        return self._clusters[key]

    def scores(self, settings: Settings, known_count: bool = False) -> list[Score]:
        tasks = [task for task in plan(settings) if task.stage in FINISHING]
        clustered = zip(self.cases, self.clusters(settings, known_count), strict=True)
        return [case.score(self._after(tasks, products), PROTOCOL) for case, products in clustered]

    def _after(self, tasks: Collection[Task], known: Products) -> Products:
        for task in tasks:
            known = {**known, **task.run(known, self.model)}
        return known
