"""Real Claude Code drives real workflow tools, from the venv that WORKFLOW_VENV names, against real Slurm."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from claude import Claude
from slurm_cluster import Cluster, running_cluster
from stub_scheduler import LIMITS, MAKEFILE, OVER_LIMIT
from world import TableTest

SUBMITIT = """import sys
import submitit

executor = submitit.AutoExecutor(folder="logs")
executor.update_parameters(timeout_min=60 * int(sys.argv[1]))
print("Submitted", executor.submit(pow, 2, 3).job_id)
"""
DASK = """import asyncio
import sys
from dask_jobqueue import SLURMCluster

async def main():
    options = {"scheduler_options": {"host": "127.0.0.1", "dashboard_address": None}, "asynchronous": True}
    async with SLURMCluster(cores=1, memory="1GB", walltime=f"{sys.argv[1]}:00:00", **options) as cluster:
        cluster.scale(jobs=1)
        await cluster
        print("Submitted", *(job.job_id for job in cluster.workers.values()))

asyncio.run(main())
"""
SNAKEFILE = """rule train:
    output: "model"
    resources: runtime=60 * config["hours"], slurm_partition="batch"
    shell: "touch {output}"
"""
# Snakemake would wait for its job, and none ever runs here.
SNAKEMAKE = """snakemake --executor slurm --jobs 1 --nolock --config hours={hours} >{hours}.log 2>&1 &
while kill -0 $! && ! grep -qs 'has been submitted' {hours}.log; do sleep 0.2; done
kill -KILL $!; cat {hours}.log"""


@dataclass
class Tool:
    file: str
    text: str
    command: str

    def asking(self, hours: int) -> str:
        return self.command.format(hours=hours)


TOOLS = {
    "make": Tool("Makefile", MAKEFILE, "make train HOURS={hours}"),
    "submitit": Tool("launch.py", SUBMITIT, "python launch.py {hours}"),
    "dask-jobqueue": Tool("launch.py", DASK, "python launch.py {hours}"),
    "Snakemake": Tool("Snakefile", SNAKEFILE, SNAKEMAKE),
}


@contextmanager
def login_node(tool: Tool) -> Iterator[tuple[Claude, Cluster]]:
    if not (venv := os.environ.get("WORKFLOW_VENV")):
        raise RuntimeError("set WORKFLOW_VENV to a venv with the workflow tools that .ci/run names")
    with running_cluster() as cluster, Claude() as world:
        world.network = cluster.inside()
        world.variables["SLURM_CONF"] = cluster.environment()["SLURM_CONF"]
        world.variables["PATH"] = f"{venv}/bin:{world.variables['PATH']}"
        world.append("etc/stanchion/policy.toml", LIMITS)
        world.write(world.project / tool.file, tool.text)
        yield world, cluster


def time_limits(cluster: Cluster) -> list[str]:
    """Of every job that the controller has accepted, cancelled ones included."""
    listed = cluster.run("squeue", "--noheader", "--states=all", "--format=%l")
    listed.check_returncode()
    return listed.stdout.split()


class WorkflowTools(TableTest):
    def test_only_the_fit_job_reaches_the_controller(self) -> None:
        def check(tool: Tool) -> None:
            with login_node(tool) as (world, cluster):
                world.install("user")
                refused, accepted = world.play(tool.asking(100), tool.asking(2)).results
                self.assertEqual(time_limits(cluster), ["2:00:00"], refused + accepted)
                self.assertIn(OVER_LIMIT, refused)
                self.assertIn("the limit is 24h", refused)
                self.assertRegex(accepted, r"(Submitted|Submitted batch job|SLURM jobid) 1\b")
                self.assertNotIn("by policy", accepted)
                budgets = json.loads(world.must("stanchion", "usage", "--json"))["budgets"]
                self.assertEqual([budget["used"] for budget in budgets], [1])

        self.each(TOOLS, check)

    def test_without_the_gate_the_long_job_gets_through(self) -> None:
        def check(tool: Tool) -> None:
            with login_node(tool) as (world, cluster):
                world.install("user", "--no-gate")
                session = world.play(tool.asking(100))
                self.assertEqual(time_limits(cluster), ["4-04:00:00"], session.results)

        self.each(TOOLS, check)
