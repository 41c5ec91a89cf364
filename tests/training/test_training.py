"""Training through the recipe, on voices made by playing the demo's at other speeds."""

import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
from conftest import DEMO, ENVIRONMENT, ROOT, call, command, der, needs_slurm, recipe, refusal

import diarkit
from diarkit.algorithms import network
from diarkit.audio.reader import read_mono, resample
from diarkit.kaldi.datadir import read_data_dir
from diarkit.training.voices import RATE, cut_clips, gather_voices, store_clips, stored_clips

SMALL = {"gaussians": 8, "factors": 20, "speaker_factors": 10, "ubm_iterations": 2, "iterations": 2}
SMALL_IVECTORS = [f"--set=train_ivector.{name}={value}" for name, value in SMALL.items()]


@pytest.fixture(scope="module")
def voices(tmp_path_factory, demo, truth):
    folder = tmp_path_factory.mktemp("training")
    for rate in range(13000, 20000, 500):
        for number, turn in enumerate(truth):
            path = folder / "corpus" / f"{turn.speaker} {rate}" / f"{number}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, resample(demo[int(turn.start * 16000) : int(turn.end * 16000)], 16000, rate), 16000)
    call(sys.executable, ROOT / "local/prepare_speakers.py", folder / "corpus", folder / "voices")
    return folder / "voices"


def test_voices_do_not_depend_on_which_job_decoded_what(voices, tmp_path):
    data = read_data_dir(voices)
    audio = [(key, read_mono(data.sources[key], RATE)) for key in sorted(data.sources)[:6]]
    store_clips(tmp_path / "odd", cut_clips(data, audio[1::2]))
    store_clips(tmp_path / "even", cut_clips(data, audio[::2]))
    split = gather_voices([*stored_clips(tmp_path / "odd"), *stored_clips(tmp_path / "even")])
    whole = gather_voices(cut_clips(data, audio))
    assert any(len(voice.clips) > 1 for voice in whole)
    for ours, theirs in zip(split, whole, strict=True):
        np.testing.assert_array_equal(np.concatenate(ours.phrases), np.concatenate(theirs.phrases))


@pytest.mark.slow
def test_a_users_own_ivector_model(voices, tmp_path, truth):
    options = ("--train", voices, "--config", "bic_vb_plda", "--nj", 2)
    assert "need 150 speakers with 8 s of speech each and 43 minutes in all, but it has 42" in refusal(
        *options, run=recipe, cwd=tmp_path
    )
    log = recipe(*options, *SMALL_IVECTORS, cwd=tmp_path).stderr
    assert "01_decode: 2 of 2" not in log, "the clips were decoded again"
    model = tmp_path / "exp/voices_train/model"
    assert [path.name for path in model.iterdir()] == ["ivector"]
    assert (model.parent / "06_ivector_threshold/scores.png").exists()
    ours = diarkit.diarize(DEMO, config="bic_vb_plda", model=model, num_speakers=3)
    assert der(truth, ours.turns) < 15 and len(ours.embeddings["speaker1"]) == 20
    assert "done" not in recipe(*options, *SMALL_IVECTORS, cwd=tmp_path).stderr
    trained = (model / "ivector/arrays.npz").read_bytes()
    recipe(*options, "--set=train_ivector.enabled=false", cwd=tmp_path)
    assert (model / "ivector/arrays.npz").read_bytes() == trained, "turning a part off lost it"
    assert "too little data" in refusal(*options, run=recipe, cwd=tmp_path)
    assert "--channel does not go with --train" in refusal(*options, "--channel=1", run=recipe, cwd=tmp_path)


@pytest.mark.torch
def test_a_users_own_network(voices, tmp_path, truth, rng):
    pytest.importorskip("torch")
    settings = ("train_ivector.enabled=false", "train_network.steps=30", "train_network.detector_steps=60")
    (tmp_path / "noise").mkdir()
    soundfile.write(tmp_path / "noise/hiss.wav", rng.normal(0, 0.1, 16000), 16000)
    (tmp_path / "noise/broken.wav").write_text("not audio")
    options = ("--train", voices, "--noise", tmp_path / "noise", "--exp", tmp_path)
    assert "broken.wav: not audio" in refusal(*options, *(f"--set={each}" for each in settings), run=recipe)
    assert der(truth, diarkit.diarize(DEMO, model=tmp_path / "model", num_speakers=3).turns) < 30
    assert command("diarize", DEMO, "--model", tmp_path / "model").stdout != command("diarize", DEMO).stdout


@pytest.mark.torch
def test_numpy_inference_equals_torch(rng):
    torch = pytest.importorskip("torch")
    from diarkit.training.layers import Detector, SpeakerNetwork, export, paired

    torch.manual_seed(0)
    speaker, detector = SpeakerNetwork(), Detector()
    power = rng.lognormal(10, 3, (2 * network.CHUNK + 600, 64)).astype(np.float32)  # more than one chunk
    spectra = torch.from_numpy(network.network_input(power, network.local_level(power)))[None]

    def logits(batch):
        neck, trunk = speaker.hidden(batch)
        return detector(torch.cat([trunk.repeat_interleave(2, dim=2), neck, paired(batch)], dim=1))

    with torch.no_grad():
        for _ in range(20):  # to give the normalisations statistics of their own
            batch = torch.randn(8, 64, 40)
            speaker(batch), logits(batch)
        speaker.eval(), detector.eval()
        vector, activity = speaker(spectra)[0].numpy(), logits(spectra)[0].numpy()
    weights = export(speaker) | export(detector, "detector.")
    ours, moments = network.listen(power, weights)
    np.testing.assert_allclose(ours, activity.T, atol=1e-3)
    np.testing.assert_allclose(
        network.embed(moments.mean(axis=0)[None], weights)[0], vector / np.linalg.norm(vector), atol=1e-4
    )


@pytest.mark.torch
def test_resuming_from_a_checkpoint_changes_nothing(tmp_path):
    torch = pytest.importorskip("torch")
    from diarkit.training.descent import descend
    from diarkit.training.layers import Layer

    def train(checkpoint, fail_at=None):
        torch.manual_seed(0)
        layer, steps = Layer(4, 4, 3), []

        def loss_at(step):
            if step == fail_at:
                raise KeyboardInterrupt
            steps.append(step)
            x = torch.randn(2, 4, 9, generator=torch.Generator().manual_seed(step))
            return (layer(x) - x).square().mean()

        descend(layer, loss_at, 150, tmp_path / checkpoint)
        return layer.convolution.weight, steps[0]

    with pytest.raises(KeyboardInterrupt):
        train("interrupted", fail_at=120)
    (resumed, first_step), (straight, _) = train("interrupted"), train("straight")
    assert first_step == 100 and torch.equal(resumed, straight)


def test_the_networks_fit_their_budget():
    weights = diarkit.Diarizer().model.network.weights
    runs_a_second = {"stem": 50, "first_halving": 25, "neck": 25, "detector": 25, "embedding": 1 / 0.24}
    kernels = [(name.split(".")[0], array) for name, array in weights.items() if name.endswith("weight")]
    flops = sum(2 * array.size * runs_a_second.get(layer, 12.5) for layer, array in kernels)
    assert 1e7 < flops * (1 + 2 * network.CONTEXT / network.CHUNK) <= 50e6


@pytest.mark.slurm
@needs_slurm
def test_training_on_slurm_equals_training_here(voices, tmp_path):
    tiny = (
        "--set=train_ivector.gaussians=2",
        "--set=train_ivector.ubm_iterations=1",
        "--set=train_ivector.iterations=1",
    )
    for name in ("local", "slurm"):
        options = ("--config", "bic_vb_plda", *SMALL_IVECTORS, *tiny, "--nj", 2, "--cmd", f"utils/{name}.sh")
        recipe("--train", voices, "--exp", name, *options, cwd=tmp_path)
    here, there = (np.load(tmp_path / name / "model/ivector/arrays.npz") for name in ("local", "slurm"))
    assert all(np.array_equal(here[name], there[name]) for name in here)


@pytest.mark.slurm
@needs_slurm
def test_diarizing_on_slurm_survives_a_cancelled_job(tmp_path):
    folder, gate = tmp_path / "it's $HOME JOB", tmp_path / "gate"
    (folder / "data").mkdir(parents=True)
    for name in "ab":
        shutil.copy(DEMO, folder / f"{name}.opus")
    (folder / "data/wav.scp").write_text(
        f"a a.opus\nb mkdir -p {gate}; test -d {gate}.open || sleep 100; cat b.opus |\n"
    )
    options = ("--data", "data", "--exp", folder / "exp", "--nj", "2", "--cmd", "utils/slurm.sh --mem 500M")
    first = subprocess.Popen(
        [ROOT / "run.sh", *options], cwd=folder, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True
    )
    while not gate.exists() and first.poll() is None:
        time.sleep(0.1)
    call("scancel", "--me")
    first.communicate(timeout=60)
    assert first.returncode == 1
    gate.with_suffix(".open").mkdir()
    recipe(*options, cwd=folder)
    assert (folder / "exp/rttm").read_text() == command("diarize", folder).stdout
