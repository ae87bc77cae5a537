"""Stanchion against a real Slurm controller. SLURM_TEST_REQUESTS sets how many requests are compared."""

import json
import os
import re
import tomllib
import unittest
from pathlib import Path

from slurm_cluster import DEFAULT_PARTITION, MAX_ARRAY_SIZE, PARTITIONS, Cluster, running_cluster
from slurm_records import Job, job_of
from slurm_requests import Request, generate
from support import STANCHION

REQUESTS = int(os.environ.get("SLURM_TEST_REQUESTS", 400))


class RealSlurm(unittest.TestCase):
    cluster: Cluster
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        cls.cluster = cls.enterClassContext(running_cluster())

    def write(self, name: str, text: str) -> Path:
        path = self.cluster.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def read_by_stanchion(self, request: Request, policy: Path) -> Job | None:
        argv = ["explain", "--json", "--policy", str(policy), request.command]
        answer = self.cluster.run(STANCHION, *argv, cwd=policy.parent, variables=request.variables)
        self.assertIn(answer.returncode, (0, 1), answer.stderr)
        effects = json.loads(answer.stdout)["effects"]
        jobs: list[Job] = [
            effect["job"] for effect in effects if effect["kind"] == "submit" and not effect["fault"]
        ]
        if not jobs:
            return None
        [job] = jobs
        # The controller fills in one CPU a node, and folds the case of an account.
        job.setdefault("cpus", job.get("nodes", 1))
        if "account" in job:
            job["account"] = str(job["account"]).lower()
        return job

    def read_by_slurm(self, request: Request, directory: Path) -> tuple[Job | None, str]:
        """The job that was queued, if any, and what sbatch complained of."""
        answer = self.cluster.run("bash", "-c", request.command, cwd=directory, variables=request.variables)
        queued = re.search(r"Submitted batch job (\d+)", answer.stdout)
        return (job_of(self.cluster.show_job(queued[1])) if queued else None), answer.stderr

    def test_requests_are_read_as_slurm_reads_them(self) -> None:
        queued = 0
        for seed in range(REQUESTS):
            request = generate(seed)
            policy = self.write(f"{seed}/policy.toml", "version = 1\n")
            for name, text in request.files.items():
                self.write(f"{seed}/{name}", text)
            with self.subTest(seed=seed):
                # Stanchion goes first, as a hook does: the command may overwrite its script.
                ours = self.read_by_stanchion(request, policy)
                theirs, complaint = self.read_by_slurm(request, policy.parent)
                queued += theirs is not None
                self.assertEqual(ours, theirs, f"\n{request}\n{complaint}")
        print(f"\n{REQUESTS} requests: Slurm queued {queued} and refused {REQUESTS - queued}")
        self.assertTrue(REQUESTS / 2 < queued < REQUESTS, "both outcomes must be exercised")

    def test_policy_init_drafts_the_controllers_limits(self) -> None:
        draft = self.cluster.run(STANCHION, "policy", "init")
        self.assertEqual(draft.returncode, 0, draft.stderr)
        check = self.cluster.run(STANCHION, "policy", "check", self.write("draft.toml", draft.stdout))
        self.assertEqual(check.returncode, 0, check.stdout + check.stderr)

        policy = tomllib.loads(draft.stdout)
        self.assertEqual(policy["name"], "oracle")
        self.assertEqual(policy["hosts"]["compute"], ["n[0-9]*"])
        self.assertCountEqual(policy["jobs"]["partitions"], PARTITIONS)
        self.assertEqual(policy["jobs"]["default_partition"], DEFAULT_PARTITION)
        self.assertCountEqual(
            policy["jobs"]["limit"],
            [
                {"id": "cluster", "max_array_tasks": MAX_ARRAY_SIZE},
                {"id": "long", "partition": "long", "max_time": "168h"},
                {"id": "private", "partition": "private", "max_nodes": 4},
                {"id": "debug", "partition": "debug", "max_time": "30m", "max_nodes": 2},
                {"id": "small", "partition": "small", "max_time": "36h 30m", "max_mem_per_node": "64G"},
            ],
        )
