"""The draft of `policy init` against real Slurm accounting, in ACCOUNTING_TEST_SEEDS set-ups.

The nodes are cloud nodes that never come up. So Slurm allocates each job that its limits allow, and
nothing runs.
"""

import json
import os
import random
import re
import shlex
import time
import tomllib
import unittest
from pathlib import Path

from slurm_cluster import Cluster, running_cluster
from world import reachable_stanchion

SEEDS = int(os.environ.get("ACCOUNTING_TEST_SEEDS", 3))
REQUESTS = 80
PARTITIONS, QOS, ACCOUNTS = ["cpu", "gpu", "debug"], ["normal", "long", "standby", "wide"], ["lab", "course"]
USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env", "USER=nobody"]
FLAGS = ["PartitionTimeLimit", "PartitionMaxNodes", "PartitionMinNodes", "OverPartQOS", "DenyOnLimit"]
MINUTES = [30, 240, 600, 2880]
AMOUNTS = {"cpu": [4, 8, 16], "node": [2, 4], "gres/gpu": [0, 2, 4], "mem": [4096, 12288]}


def with_accounting(text: str) -> str:
    [socket] = re.findall("AuthInfo=socket=(.*)", text)
    lines = [
        *(line for line in text.splitlines() if not line.startswith("PartitionName")),
        "AccountingStorageType=accounting_storage/slurmdbd",
        "AccountingStorageHost=127.0.0.1",
        f"AccountingStoragePass={socket}",
        "AccountingStorageEnforce=associations,limits,qos",
        "AccountingStorageTRES=gres/gpu",
        "SuspendProgram=/bin/true\nResumeProgram=/bin/true\nSuspendTime=3600\nResumeTimeout=3600",
        "SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0,bf_interval=1",
        *(
            f"PartitionName={name} Nodes=ALL Default={'YES' if name == 'cpu' else 'NO'}"
            for name in PARTITIONS
        ),
    ]
    text = "\n".join(lines).replace("CR_CPU", "CR_CPU_Memory")
    return text.replace(" CPUs=512", " State=CLOUD CPUs=512") + "\n"


def set_up(rng: random.Random) -> list[str]:
    """Commands that set every limit anew. `-1` clears one."""

    def maybe(choices: list[int], chance: float, unset: str = "-1") -> str:
        return str(rng.choice(choices)) if rng.random() < chance else unset

    def resources(chance: float, amounts: dict[str, list[int]] = AMOUNTS) -> str:
        return ",".join(f"{name}={maybe(choices, chance)}" for name, choices in amounts.items())

    def of_one_job() -> str:
        per_node = resources(0.15, {"mem": [2048]})
        return f"MaxWall={maybe(MINUTES[1:], 0.4)} MaxTRES={resources(0.15)} MaxTRESPerNode={per_node}"

    commands = []
    for qos in QOS:
        flags = ",".join(["NoDecay", *(flag for flag in FLAGS if rng.random() < 0.4)])
        least = resources(0.05, {"cpu": [4], "node": [2], "gres/gpu": [1]})
        shared = f"MaxTRESPerUser={resources(0.08)} GrpTRES={resources(0.04)} MinTRES={least}"
        commands.append(f"sacctmgr -i modify qos {qos} set {of_one_job()} {shared} Flags={flags}")
    for account in ACCOUNTS:
        allowed = rng.sample(QOS, rng.choice([3, 4, 4]))
        qos = f"QOS={','.join(allowed)} DefaultQOS={allowed[0]}"
        commands.append(f"sacctmgr -i modify user nobody where account={account} set {qos}")
        commands.append(f"sacctmgr -i modify account {account} set {of_one_job()}")
    for name in PARTITIONS:
        limits = [
            f"MaxTime={maybe(MINUTES[1:], 0.7, 'UNLIMITED')}",
            f"MaxNodes={maybe([2, 4], 0.4, 'UNLIMITED')}",
            f"MinNodes={maybe([2], 0.2, '0')}",
            f"QoS={rng.choice([*QOS, '', '', ''])}",
            f"AllowQos={','.join(rng.sample(QOS, 3)) if rng.random() < 0.3 else 'ALL'}",
        ]
        commands.append(f"scontrol update PartitionName={name} {' '.join(limits)}")
    return commands


def request(rng: random.Random) -> str:
    options = [
        f"-t {rng.choice([30, 30, 30, 240, 241, 600, 601])} -N {rng.choice([1, 1, 1, 2, 2, 2, 2, 3, 4, 5])}",
        f"-c {rng.choice([1, 1, 2, 2, 4, 5])} --mem {rng.choice([100, 100, 100, 2048, 2049, 4096])}",
        rng.choice(["", "", "", "--gres=gpu:1", "--gres=gpu:2"]),
        rng.choice(["", *(f"-p {name}" for name in PARTITIONS)]),
        rng.choice(["", "", "", "-q standy", *(f"-q {name}" for name in QOS * 3)]),
        rng.choice(["-A other", *["", "-A lab", "-A course"] * 7]),
    ]
    return f"sbatch {' '.join(filter(None, options))} --wrap true"


class RealAccounting(unittest.TestCase):
    cluster: Cluster

    @classmethod
    def setUpClass(cls) -> None:
        packages = Path(os.environ["ACCOUNTING_ROOT"])
        cls.cluster = cls.enterClassContext(running_cluster(accounting=packages, configure=with_accounting))
        cls.must(
            f"sacctmgr -i add qos {','.join(QOS[1:])} &&"
            f" sacctmgr -i add account {','.join(ACCOUNTS)},other &&"
            f" sacctmgr -i add user nobody account={','.join(ACCOUNTS)} defaultaccount=lab"
        )

    @classmethod
    def must(cls, script: str) -> str:
        answer = cls.cluster.run("sh", "-c", script)
        if answer.returncode != 0:
            raise AssertionError(f"{script}: {answer.stdout}{answer.stderr}")
        return answer.stdout

    def stanchion(self, *argv: str | Path) -> tuple[int, str]:
        answer = self.cluster.run(*USER, reachable_stanchion(), *argv)
        self.assertIn(answer.returncode, (0, 1), answer.stderr)
        return answer.returncode, answer.stdout

    def write(self, name: str, text: str) -> Path:
        path = self.cluster.directory / name
        path.write_text(text)
        path.chmod(0o644)
        return path

    def configure(self, commands: list[str]) -> None:
        for command in commands:
            # sacctmgr fails if a value is the one that it had.
            self.must(f'said=$({command} 2>&1) || echo "$said" | grep \'Nothing modified\' || ! echo "$said"')

    def objections(self, requests: list[str]) -> list[str]:
        """Why Slurm refuses each request or leaves it pending, and nothing for one that it allocates."""
        script = "\n".join(
            f"echo $({line.replace('sbatch', 'sbatch -o /dev/null')} 2>&1)" for line in requests
        )
        said = self.cluster.run(*USER, "sh", "-c", script).stdout.splitlines()
        jobs = {line.split()[-1]: at for at, line in enumerate(said) if "Submitted batch job" in line}
        # A job may wait only for the others of its user, so those that start are ended until nothing changes.
        settled = time.monotonic()
        while time.monotonic() - settled < 3:
            started = []
            for row in self.must("squeue --noheader --states=PD,CF,R --format='%i %t %r'").splitlines():
                job, state, reason = row.split(maxsplit=2)
                said[jobs[job]] = reason if state == "PD" else ""
                started += [] if state == "PD" else [job]
            if started:
                self.must(f"scancel {' '.join(started)}")
            if started or "None" in said:
                settled = time.monotonic()
            time.sleep(0.2)
        self.must("scancel --user=nobody")
        return said

    def verdicts(self, policy: Path, requests: list[str]) -> list[str]:
        log = self.write("requests.jsonl", "".join(json.dumps({"command": line}) + "\n" for line in requests))
        _, judged = self.stanchion("replay", "--policy", policy, "--format", "jsonl", log)
        return [
            " ".join(found["fact"] for found in json.loads(line)["findings"]) for line in judged.splitlines()
        ]

    def test_the_draft_refuses_what_slurm_refuses_or_leaves_pending(self) -> None:
        stopped = 0
        for seed in range(SEEDS):
            rng = random.Random(seed)
            commands = set_up(rng)
            self.configure(commands)
            draft = self.write("draft.toml", self.stanchion("policy", "init")[1])
            code, checked = self.stanchion("policy", "check", draft)
            self.assertEqual((code, "scheduler" in checked), (0, False), checked)
            requests = [request(rng) for _ in range(REQUESTS)]
            for line, ours, theirs in zip(
                requests, self.verdicts(draft, requests), self.objections(requests), strict=True
            ):
                stopped += bool(theirs)
                with self.subTest(seed=seed, request=line):
                    self.assertEqual(bool(ours), bool(theirs), "\n".join([ours, theirs, *commands]))
        total = SEEDS * REQUESTS
        print(f"\n{total} requests in {SEEDS} set-ups: Slurm stopped {stopped}")
        self.assertTrue(total / 6 < stopped < total * 5 / 6, "both outcomes must be exercised")

    def test_a_limit_on_queued_jobs_bounds_an_array(self) -> None:
        self.configure(["sacctmgr -i modify qos normal set MaxSubmitJobsPerUser=5"])
        self.addCleanup(self.configure, ["sacctmgr -i modify qos normal set MaxSubmitJobsPerUser=-1"])
        draft = self.write("draft.toml", self.stanchion("policy", "init")[1])
        requests = [f"sbatch --hold -t 5 --array=1-{tasks} --wrap true" for tasks in (6, 5)]
        refused = [self.cluster.run(*USER, *shlex.split(line)).returncode != 0 for line in requests]
        self.must("scancel --user=nobody")
        self.assertEqual(
            (refused, list(map(bool, self.verdicts(draft, requests)))), ([True, False], [True, False])
        )

    def test_only_a_users_draft_has_accounts_and_the_check_finds_what_has_changed(self) -> None:
        self.configure(["sacctmgr -i modify qos standby set MaxWall=7 Flags=OverPartQOS"])
        own, site = (self.stanchion("policy", "init", *options)[1] for options in ([], ["--site"]))
        jobs = tomllib.loads(own)["jobs"]
        self.assertEqual((jobs["accounts"], jobs["default_account"]), (["course", "lab"], "lab"))
        self.assertNotRegex(site, "(?m)^(accounts|default_account|HOME) =")
        self.assertEqual(tomllib.loads(site)["mode"], "audit")
        self.configure(["sacctmgr -i modify qos standby set MaxWall=9"])
        typo = '[[jobs.limit]]\nqos = "standy"\naccounts = "lap"\nmax_nodes = 1\n'
        code, said = self.stanchion("policy", "check", "--strict", self.write("site.toml", site + typo))
        self.assertEqual(code, 1)
        self.assertIn('no QOS "standy"; did you mean "standby"?', said)
        self.assertIn('no account "lap"', said)
        self.assertRegex(said, "`max_time` is 7m .* the scheduler has 9m, from the QOS standby")
