"""Real Claude Code on a laptop reaches real Slurm through a real sshd and a jump host."""

import unittest

from claude import Claude
from slurm_cluster import running_cluster
from ssh_servers import login_node
from stub_scheduler import MAKEFILE, OVER_LIMIT
from test_gate import time_limits
from world import BLOCKED, World

JOB = "#!/bin/sh\n#SBATCH --partition=debug --time=100:00:00\n"
SYNC = "rsync -a --exclude .git ./ hpc:proj/"
MAKE = "ssh hpc 'cd proj && SBATCH_PARTITION=small make train HOURS={}'"
GIT = (
    "ssh hpc git init -q --bare repo.git && git push -q hpc:repo.git HEAD:main && git ls-remote hpc:repo.git"
)
# Each prints what it has seen, and then its exit code.
PROBES = r"""
ssh hpc echo "'a  b!'" '$HOME' 'c\ d'; echo $?
printf 'one\ntwo' | ssh hpc cat; echo $?
ssh -tt hpc 'test -t 0 && echo terminal; exit 7' </dev/null; echo $?
ssh hpc "sh -c 'kill -TERM \$\$'"; echo $?
(sleep 3; printf '\003'; sleep 1) | ssh -tt hpc 'sleep 30'; echo $?
"""


class FromALaptop(unittest.TestCase):
    def setUp(self) -> None:
        self.cluster, self.laptop = self.enterContext(running_cluster()), self.enterContext(Claude())
        self.far = self.enterContext(login_node(self.laptop, self.cluster))
        for name, text in {"Makefile": MAKEFILE, "big.sh": JOB, "tidy.sh": 'rm -rf "$SCRATCH"/*\n'}.items():
            self.laptop.write(self.laptop.project / name, text)
        self.laptop.commit()
        self.laptop.install("user")

    def test_install_and_connect_are_all_that_it_takes(self) -> None:
        self.laptop.must("stanchion", "connect", "hpc", "--yes")
        self.assertEqual((self.far / "login1.log").read_text().count("Accepted publickey"), 1)
        calls = [
            SYNC,
            MAKE.format(100),
            "ssh hpc sbatch proj/big.sh",
            "ssh hpc sh proj/tidy.sh",
            MAKE.format(2),
            GIT,
        ]
        _, by_make, by_script, wipe, fit, git = self.laptop.play(*calls).results
        self.assertIn(OVER_LIMIT, by_make)
        self.assertIn(OVER_LIMIT, by_script)
        self.assertIn(f"{BLOCKED} [storage.delete]", wipe)
        self.assertTrue((self.far / "scratch/asmith/results").exists())
        self.assertEqual(time_limits(self.cluster), ["2:00:00"], fit)
        self.assertIn("refs/heads/main", git)
        self.laptop.must("stanchion", "doctor", "--remote")

    def test_without_connect_the_long_job_gets_through(self) -> None:
        session = self.laptop.play(SYNC, MAKE.format(100))
        self.assertEqual(time_limits(self.cluster), ["4-04:00:00"], session.results)


class AsPlainSsh(unittest.TestCase):
    def test_streams_terminals_signals_and_exit_codes_are_the_same(self) -> None:
        for shell in ["/bin/bash", "/bin/tcsh"]:
            with (
                self.subTest(shell),
                running_cluster() as cluster,
                World() as laptop,
                login_node(laptop, cluster, shell),
            ):
                laptop.must("stanchion", "connect", "hpc", "--yes")
                self.assertIn(
                    "/gate/", laptop.must("stanchion", "gate", "--", "ssh", "hpc", "which", "sbatch")
                )
                plain = laptop.must("bash", "-c", PROBES)
                self.assertIn("terminal", plain)
                self.assertEqual(laptop.must("stanchion", "gate", "--", "bash", "-c", PROBES), plain)
