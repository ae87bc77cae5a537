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
# The directory `etc` in the home is laid over /etc, read-only.
SITE = 'mount --no-mtab -t overlay overlay -o "ro,lowerdir=$HOME/etc:/etc" /etc && exec "$0" '
# The directory `proc` in the home stands in for /proc, and so supplies the mount table.
MOUNT_TABLE = 'mount --no-mtab --bind "$HOME/proc" /proc && exec "$0" '
NO_CURL = "[[rule]]\nid = 'no.curl'\nrun = ['curl *']\n"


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

    def write(self, name: str, content: str | bytes) -> Path:
        file = self.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def at_site(self, arguments: str, command: str = "") -> subprocess.CompletedProcess[str]:
        return self.show(["sh", "-c", SITE + arguments], command)

    def test_a_mount_point_that_is_not_utf_8_hides_no_other(self) -> None:
        self.write(
            "proc/self/mounts", b"/dev/sdb /media/caf\xe9 vfat rw 0 0\nmds:/fs /scratch lustre rw 0 0\n"
        )
        answer = self.show(["sh", "-c", MOUNT_TABLE + "hook"], "du -s /scratch")
        self.assertEqual(answer.returncode, 2, answer.stdout)
        self.assertIn("[storage.scan]", answer.stderr)

    def test_a_mount_table_that_cannot_be_read_earns_a_warning(self) -> None:
        (self.home / "proc").mkdir()
        answer = self.show(["sh", "-c", MOUNT_TABLE + "hook"], "du -s /scratch")
        self.assertEqual(answer.returncode, 0, answer.stderr)
        self.assertRegex(answer.stdout, r"\[guard.error\].*/proc/self/mounts")
        draft = self.show(["sh", "-c", MOUNT_TABLE + "policy init"], "")
        self.assertIn("The mount table cannot be read", draft.stdout)

    def test_a_site_in_audit_mode_takes_nothing_from_the_users_own_files(self) -> None:
        self.write("etc/stanchion/policy.toml", "mode = 'audit'\n")
        self.assertEqual(self.at_site("hook", "rm -rf ~/").returncode, 2)
        self.write("etc/stanchion/policy.toml", "mode = 'observe'\n[[storage]]\nroot = '/scratch'\n")
        self.assertEqual(self.at_site("hook", "rm -rf ~/").returncode, 0)
        for name in ["policy.toml", "policy.d/curl.toml"]:
            own = self.write(f".config/stanchion/{name}", NO_CURL)
            for command, rule in [("rm -rf ~/", "core.home"), ("watch -n 1 squeue", "jobs.poll")]:
                self.assertIn(f"Blocked by policy [{rule}]", self.at_site("hook", command).stderr, name)
            self.assertEqual(self.at_site("hook", "du -s /scratch").returncode, 0)
            own.unlink()

    def test_an_emptied_site_policy_loads_but_warns_and_fails_doctor(self) -> None:
        self.write("etc/stanchion/policy.toml", NO_CURL)
        self.assertEqual(self.at_site("install").returncode, 0)
        self.assertEqual(self.at_site("doctor").returncode, 0)
        for text in ["", "# The policy of\n\n"]:
            self.write("etc/stanchion/policy.toml", text)
            answer = self.at_site("hook", "ls")
            self.assertEqual(answer.returncode, 0, answer.stderr)
            self.assertRegex(answer.stdout, r"\[guard.error\].*/etc/stanchion/policy.toml is empty")
            self.assertIn("[core.home]", self.at_site("hook", "rm -rf ~").stderr)
            for command in ["doctor", "policy check"]:
                report = self.at_site(command)
                self.assertEqual(report.returncode, 1, command)
                self.assertIn("/etc/stanchion/policy.toml is empty", report.stdout)

    def test_a_site_policy_that_only_root_can_read_fails_roots_check(self) -> None:
        policy = self.write("etc/stanchion/policy.toml", NO_CURL)
        drop_in = self.write("etc/stanchion/policy.d/more.toml", NO_CURL)
        self.assertEqual(self.at_site("policy check").returncode, 0)
        for closed, mode in [
            (policy, 0o600),
            (drop_in, 0o640),
            (policy.parent, 0o700),
            (drop_in.parent, 0o711),
        ]:
            before = closed.stat().st_mode
            closed.chmod(mode)
            report = self.at_site("policy check")
            self.assertEqual(report.returncode, 1, closed)
            self.assertIn(
                f"cannot read /{closed.relative_to(self.home)}, whose mode is {mode:04o}", report.stdout
            )
            closed.chmod(before)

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
