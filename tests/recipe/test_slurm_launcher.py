"""utils/slurm.sh on a real Slurm, which tests/slurm.sh starts."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import needs_slurm
from test_launchers import AnyScheduler, finish, hear_ctrl_c, launch, output, start, wait_until

from diarkit.recipe.launch import cluster
from diarkit.recipe.launch.submission import parse_submission

pytestmark = [pytest.mark.slurm, needs_slurm]

# Job 1 says who it is and hangs; the others end at once.
FIRST_HANGS = ["sh", "-c", "[ JOB != 1 ] || { echo ${SLURM_ARRAY_JOB_ID}_1 >id.part; mv id.part id; sleep 600; }"]


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def hanging_job():
    wait_until(Path("id").exists)
    return Path("id").read_text().strip()


def wait_until_gone(job):
    wait_until(lambda: not slurm("squeue", "--noheader", f"--jobs={job.partition('_')[0]}"))


class TestSlurm(AnyScheduler):
    launcher = "slurm"

    def test_options_reach_the_scheduler(self):
        options = ["--mem", "2G", "--num-threads", "2", "--max-jobs-run", "1", "--time", "7", "--partition", "main"]
        command = ["sh", "-c", "scontrol show job $SLURM_JOB_ID"]
        assert launch("slurm", *options, "JOB=1:2", "a.JOB.log", *command) == (0, "")
        granted = set(" ".join(output("a.1.log")).split())
        assert granted >= {"MinMemoryNode=2G", "CPUs/Task=2", "ArrayTaskThrottle=1", "TimeLimit=00:07:00"}

    def test_cancelled_jobs_are_noticed_whether_running_or_queued(self):
        Path("a.2.log").write_text("from an earlier run\n")
        process = start("slurm", "--max-jobs-run", "1", "JOB=1:3", "a.JOB.log", *FIRST_HANGS)
        job = hanging_job()
        slurm("scancel", job.replace("_1", "_2"))
        slurm("scancel", job)
        status, errors = finish(process)
        assert status == 1
        assert "error: job 1 " in errors
        assert "CANCELLED" in errors
        assert errors.endswith("job 2 was killed or cancelled; its log is a.2.log\n")
        assert Path("a.3.log").read_text().endswith("with status 0\n")

    @pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
    def test_stopping_cancels_the_array(self, stop):
        process = start("slurm", "--max-jobs-run", "1", "JOB=1:2", "a.JOB.log", *FIRST_HANGS, preexec_fn=hear_ctrl_c)
        job = hanging_job()
        process.send_signal(stop)
        assert finish(process) == (128 + stop, "")
        wait_until_gone(job)
        assert Path("a.2.log").read_text() == ""

    def test_rerun_cancels_a_killed_launchers_jobs(self):
        process = start("slurm", "JOB=1", "a.log", *FIRST_HANGS)
        job = hanging_job()
        process.kill()
        finish(process)
        assert launch("slurm", "a.log", "echo", "again") == (0, "")
        wait_until_gone(job)
        assert output("a.log") == ["again"]

    def test_a_users_filters_hide_no_live_job(self, monkeypatch):
        monkeypatch.setenv("SQUEUE_PARTITION", "other")
        monkeypatch.setattr(cluster, "DISK_LAG", 0)
        assert cluster.run_on_cluster(parse_submission(["a.log", "sleep", "3"]), "slurm") == {1: 0}

    def test_a_users_filters_list_no_dead_job(self, monkeypatch):
        monkeypatch.setenv("SQUEUE_STATES", "all")
        assert "failed with status 1" in launch("slurm", "a.log", "false")[1]

    def test_a_users_filters_spare_no_job_from_cancelling(self):
        process = start("slurm", "JOB=1", "a.log", *FIRST_HANGS, env=os.environ | {"SCANCEL_STATE": "PENDING"})
        job = hanging_job()
        process.terminate()
        finish(process)
        wait_until_gone(job)

    def test_the_default_array_ends_at_1000(self):
        assert launch("slurm", "JOB=1000", "a.log", "true") == (0, "")
        assert "Invalid job array specification" in launch("slurm", "JOB=1001", "a.log", "true")[1]
