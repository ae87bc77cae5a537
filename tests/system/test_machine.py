"""The hook on a machine that misbehaves or listens. Each scene is set in a private mount namespace."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import STANCHION

# A FUSE mount whose server never answers: every look-up below it blocks, deaf to signals, as on hard NFS.
HUNG_MOUNT = """
exec 3<>/dev/fuse
mount --no-mtab -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 hung "$HOME/hung"
timeout -s KILL 1 stat "$HOME/hung/x" && exit 99
[ $? = 137 ] || exit 98
timeout -s KILL 10 "$0" hook
"""
SYSLOG = """
import socket, subprocess, sys
subprocess.run(["mount", "--no-mtab", "-t", "tmpfs", "tmpfs", "/dev"], check=True)
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
    log.bind("/dev/log")
    log.settimeout(5)
    subprocess.run([sys.argv[1], "hook"])
    print(log.recv(65536).decode())
"""


class Machine(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def show(self, scene: list[str], command: str) -> subprocess.CompletedProcess[str]:
        payload = {"tool_name": "Bash", "cwd": str(self.home), "tool_input": {"command": command}}
        return subprocess.run(
            ["unshare", "--mount", "--net", *scene, str(STANCHION)],
            env={"HOME": str(self.home), "PATH": "/usr/bin:/usr/sbin"},
            input=json.dumps(payload),
            capture_output=True,
            text=True,
        )

    def test_a_hung_mount_ends_in_a_deny_before_the_timeout(self) -> None:
        (self.home / "hung").mkdir()
        answer = self.show(["sh", "-c", HUNG_MOUNT], "sh hung/script.sh")
        self.assertEqual(answer.returncode, 2, answer.stderr)
        self.assertRegex(answer.stderr, r"\[guard.limit\].*hung")
        self.assertEqual(self.show(["sh", "-c", HUNG_MOUNT], "sh elsewhere.sh").returncode, 0)

    def test_running_out_of_memory_or_stack_ends_in_a_deny(self) -> None:
        for limit, command in [("-v 40000", "true; ls\n" * 30_000), ("-s 64", "echo $(" * 90 + ")" * 90)]:
            answer = self.show(["sh", "-c", f'ulimit {limit}; exec "$0" hook'], command)
            self.assertEqual(answer.returncode, 2, limit)
            self.assertIn("[guard.error]", answer.stderr)

    def test_a_record_reaches_syslog(self) -> None:
        policy = self.home / ".config/stanchion/policy.toml"
        policy.parent.mkdir(parents=True)
        policy.write_text("[audit]\nsyslog = true\n")
        header, record = self.show([sys.executable, "-c", SYSLOG], "rm -rf ~").stdout.split(": ", 1)
        self.assertRegex(header, r"^<13>stanchion\[\d+\]$")
        self.assertEqual(json.loads(record)["findings"][0]["rule"], "core.home")
