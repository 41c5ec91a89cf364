"""What model.json says of a network is what runs, and the format before it still loads."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import DEMO, der

import diarkit
from diarkit.models.model import SHIPPED_MODEL, Model
from diarkit.models.network_part import NetworkPart
from diarkit.stages.activity import to_activity
from diarkit.stages.presets import load_settings

FORMAT_1 = Path(__file__).parent / "format_1"


def network_in(folder):
    return Model(folder, load_settings())[NetworkPart]


@pytest.mark.parametrize(("part", "config"), [("network", "default"), ("ivector", "bic_vb_plda")])
def test_format_1_gives_the_same_turns(tmp_path, part, config):
    shutil.copytree(SHIPPED_MODEL / "ivector", tmp_path / "ivector")
    shipped = network_in(None)  # Format 1's detector had one layer less.
    weights = {name: array for name, array in shipped.weights.items() if not name.startswith("detector.layers.4.")}
    architecture = replace(shipped.architecture, detector_dilations=(1, 2, 4, 8))
    NetworkPart(architecture, weights, shipped.backend).save(tmp_path / "network")
    expected = diarkit.diarize(DEMO, config=config, model=tmp_path).turns
    shutil.copy(FORMAT_1 / f"{part}.json", tmp_path / part / "model.json")
    assert expected and diarkit.diarize(DEMO, config=config, model=tmp_path).turns == expected
    assert network_in(tmp_path).architecture == architecture


def test_outputs_are_found_by_name(tmp_path):
    part = network_in(None)
    exit_ = {name: array[[1, 1, 0]] for name, array in part.weights.items() if name.startswith("detector.exit")}
    architecture = replace(part.architecture, outputs=("music", "overlap", "speech"))
    NetworkPart(architecture, part.weights | exit_, part.backend).save(tmp_path / "network")
    ours, shipped = diarkit.diarize(DEMO, model=tmp_path), diarkit.diarize(DEMO)
    assert der(shipped.turns, ours.turns) < 0.1


def test_a_network_of_another_shape_runs(tmp_path, truth):
    part = network_in(None)
    idle = {f"trunk.3.{name}": 0 * part.weights[f"trunk.2.{name}"] for name in ("weight", "bias")}
    architecture = replace(part.architecture, trunk_layers=4, steps_per_block=2)
    NetworkPart(architecture, part.weights | idle, part.backend).save(tmp_path / "network")
    assert network_in(tmp_path).architecture == architecture
    assert der(truth, diarkit.diarize(DEMO, model=tmp_path).turns) < 5


@pytest.mark.parametrize(("frames_per_step", "rows"), [(2, [1, 3]), (4, [0, 1, 2, 3]), (8, [0, 0, 1, 1, 2, 2, 3, 3])])
def test_activity_has_a_row_each_40_ms(frames_per_step, rows):
    activity = to_activity({"overlap": -np.arange(4), "speech": np.arange(4)}, frames_per_step)
    assert activity.tolist() == [[row, -row] for row in rows]
