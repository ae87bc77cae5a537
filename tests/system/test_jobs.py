"""Jobs that were submitted behind the gate really run, on a real Slurm node."""

import time
import unittest

from slurm_cluster import running_cluster
from stub_scheduler import LIMITS
from support import STANCHION

HEAD_JOB = """#!/bin/bash
srun echo the step ran
sbatch --hold --time=100:00:00 --wrap true
echo "exit $?"
echo "priority $(nice), $(nproc) cores, mark ${STANCHION_CALL-none}"
echo the end
"""


class InAJob(unittest.TestCase):
    def setUp(self) -> None:
        self.cluster = self.enterContext(running_cluster(with_node=True))
        self.policy = self.cluster.directory / ".config/stanchion/policy.toml"
        self.policy.parent.mkdir(parents=True)
        self.policy.write_text(f"version = 1\nhosts.login = ['*']\nlogin.max_parallel = 1\n{LIMITS}")
        (self.cluster.directory / "head.sh").write_text(HEAD_JOB)
        # The gate cannot read the script that the job will run, as it cannot read a workflow.
        request = ["sbatch", "--hold", "-w", "n1", "-t", "5", "-o", "out", "--wrap", "bash $(ls *.sh)"]
        queued = self.cluster.run(STANCHION, "gate", "--", *request)
        self.assertEqual(queued.stdout, "Submitted batch job 1\n", queued.stderr)

    def output(self) -> str:
        self.cluster.run("scontrol", "release", "1").check_returncode()
        out, deadline = self.cluster.directory / "out", time.monotonic() + 90
        while not (out.exists() and "the end" in out.read_text()) and time.monotonic() < deadline:
            time.sleep(0.2)
        return out.read_text()

    def test_a_head_jobs_submission_is_still_judged(self) -> None:
        self.assertRegex(self.output(), r"(?s)^the step ran\n.*\[jobs.limit\].*\nexit 1\n")

    def test_a_job_is_neither_confined_nor_watched(self) -> None:
        own = self.cluster.run("sh", "-c", 'echo "priority $(nice), $(nproc) cores, mark none"').stdout
        self.assertIn(own, self.output())

    def test_a_policy_that_breaks_after_a_job_was_queued_costs_it_nothing(self) -> None:
        self.policy.write_text("nonsense")
        self.assertRegex(self.output(), r"^the step ran\n.*is broken.*\nSubmitted batch job 2\nexit 0\n")
