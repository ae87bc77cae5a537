"""Load on a login node, and the survey, in real Claude Code."""

import json
import re
import subprocess
import unittest

from claude import BYPASS, Claude

BURNER = "#include <time.h>\nint main(void) { for (time_t end = time(0) + 100; time(0) < end;); }\n"
LOGIN = '\n[hosts]\nlogin = ["*"]\n\n[login]\nmax_parallel = 1\nmax_cpu_time = "1s"\n'
IDLE = "setsid sleep 100 >/dev/null 2>&1 & echo $! >idle"
START = """setsid ./solver >/dev/null 2>&1 & echo $! >agents; sleep 0.5
grep Cpus_allowed_list /proc/$!/status; echo nice $(cut -d' ' -f19 /proc/$!/stat)"""
WAIT = "for _ in $(seq 300); do grep -qs 'State..[RS]' /proc/$(cat agents)/status && sleep 0.2; done; sleep 1"
LOOK = """grep -h State /proc/$(cat idle)/status /proc/$(cat users)/status
grep -h Cpus_allowed_list /proc/$(cat client)/status /proc/1/status"""
# The user's own process is started beside the client, and not by it.
BESIDE = ["sh", "-c", './solver & echo $! >users; echo $$ >client; exec claude "$@"', "sh"]


class OnALoginNode(unittest.TestCase):
    def setUp(self) -> None:
        self.world = self.enterContext(Claude())
        self.world.append("etc/stanchion/policy.toml", LOGIN)
        self.world.install("user")

    def test_a_detached_program_is_confined_and_ended_and_the_agent_reads_why(self) -> None:
        subprocess.run(
            ["cc", "-x", "c", "-o", self.world.project / "solver", "-"], input=BURNER, text=True, check=True
        )
        session = self.world.play(IDLE, START, WAIT, LOOK, options=BYPASS, starter=BESIDE)
        _, started, _, looked = session.results
        self.assertRegex(started, r"Cpus_allowed_list:\\t\d+\\nnice 1\d")
        self.assertRegex(
            session.requests[-1], r"\[login.load\]: `./solver` .* so it was ended.*sbatch --time=01:00:00"
        )
        self.assertRegex(looked, r"State:\\tS .*State:\\tR ")
        of_client, of_machine = re.findall(r"Cpus_allowed_list:\\t([\d,-]+)", looked)
        self.assertEqual(of_client, of_machine)

    def test_the_survey_that_a_refusal_names_gives_the_right_sizes(self) -> None:
        for name, size in {"alice/big": 300_000, "bob/runs/small": 5_000}.items():
            self.world.write(self.world.scratch / name, "x" * size)
        (refusal,) = self.world.play(f"du -s {self.world.scratch}").results
        (survey,) = re.findall(r"`(stanchion survey [^`]+)`", refusal)
        (answer,) = self.world.play(f"{survey} --json").results
        sizes = {child["name"]: child["bytes"] for child in json.loads(json.loads(answer))["children"]}
        listed = subprocess.check_output(["du", "-sB1", "alice", "bob"], cwd=self.world.scratch, text=True)
        self.assertEqual(sizes, {name: int(size) for size, name in map(str.split, listed.splitlines())})
