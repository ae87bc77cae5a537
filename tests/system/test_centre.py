"""A centre's way from audit mode to enforcement and its tickets, with real users and a real rsyslog."""

import gzip
import json
import re
import unittest
from datetime import UTC, datetime, timedelta

from centre import HOST, LAB, UIDS, Answer, running_centre
from world import BLOCKED

POLICY = """version = 1
name = "Test centre"
contact = "help@example.org"
mode = "{mode}"

[audit]
syslog = {syslog}

[[storage]]
root = "{scratch}"
guard_scan = ["*"]

[[jobs.limit]]
id = "general"
max_time = "24h"
max_nodes = 4
"""
EXCEPTIONS = "/etc/stanchion/exceptions.toml"
# What only a command or a path would bring into a record.
JOB_NAME = "unpublished-result"
LONG_JOB = ["sbatch", "--time=100:00:00", f"--job-name={JOB_NAME}", "--wrap", "true"]


def day(days_from_now: int) -> str:
    return (datetime.now(UTC) + timedelta(days=days_from_now)).date().isoformat()


def denials(**counts: int) -> dict[str, dict[str, int]]:
    return {name.replace("_", "."): {"deny": count, "ask": 0, "warn": 0} for name, count in counts.items()}


class AtACentre(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.centre = self.enterContext(running_centre())
        self.scratch, self.until = self.centre.root / "scratch", day(7)
        self.exceptions = self.centre.root / EXCEPTIONS.lstrip("/")
        self.set_policy()

    def set_policy(self, mode: str = "enforce", syslog: str = '"brief"') -> None:
        answer = self.apply(POLICY.format(mode=mode, syslog=syslog, scratch=self.scratch))
        self.assertEqual(answer.returncode, 0, answer.stdout + answer.stderr)

    def apply(self, text: str, user: str = "root") -> Answer:
        """A strict umask must not close the policy to the users."""
        draft = self.centre.root / "draft.toml"
        draft.write_text(text)
        draft.chmod(0o644)
        return self.centre.run(user, "sh", "-c", f"umask 077; stanchion policy apply --site --strict {draft}")

    def scan(self, user: str, area: str = "", **variables: str) -> Answer:
        return self.centre.shell(user, f"du -s {self.scratch}/{area or user}", **variables)

    def submit(self, user: str, **variables: str) -> Answer:
        return self.centre.run(user, "stanchion", "gate", "--", *LONG_JOB, **variables)

    def ticket(self, rule: str, *whom: str) -> list[str]:
        return ["stanchion", "allow", "--rule", rule, *whom, "--until", self.until, "--reason", "T-4711"]

    def exempt(self, rule: str, *whom: str) -> str:
        """Returns the exception's id."""
        return str(
            re.findall(r"allow (\w+) --revoke", self.centre.must("root", *self.ticket(rule, *whom)))[0]
        )

    def explain(self, user: str, *options: str) -> Answer:
        command = f"du -s {self.scratch}/$USER"
        return self.centre.run("root", "stanchion", "explain", "--user", user, *options, command)

    def expire(self) -> None:
        """A namespace cannot have a calendar of its own, so the last day moves instead."""
        self.exceptions.write_text(self.exceptions.read_text().replace(self.until, day(-1)))

    def assert_passes(self, answer: Answer, output: str = "") -> None:
        self.assertEqual((answer.returncode, answer.stdout, answer.stderr), (0, output, ""))

    def assert_submits(self, answer: Answer) -> None:
        self.assert_passes(answer, "Submitted batch job 1\n")

    def assert_stopped(self, answer: Answer, rule: str) -> None:
        self.assertEqual((answer.returncode, answer.stdout), (1 if "gate" in answer.args else 2, ""))
        self.assertIn(f"{BLOCKED} [{rule}]", answer.stderr)

    def test_from_audit_mode_to_a_ticket_that_expires(self) -> None:
        centre = self.centre

        # A trial stops nobody. Its records lie on both sides of a rotation, among other programs' lines.
        self.set_policy(mode="audit")
        for user in ["alice", "alice", "bob"]:
            self.assert_passes(self.scan(user))
        quoted = centre.syslog("stanchion.log").splitlines()[0].replace("alice", "mallory")
        centre.must("bob", "logger", "--tag", "sshd", f"Invalid user {quoted}")
        centre.rotate()
        self.assert_passes(self.scan("alice"))
        self.assert_passes(self.scan("dana"))
        self.assert_submits(self.submit("carol"))
        self.assert_passes(centre.shell("bob", "ls"))
        logs = centre.syslog("stanchion.log")
        logs += gzip.decompress((centre.root / "log/stanchion.log.1.gz").read_bytes()).decode()
        self.assertEqual(len(logs.splitlines()), 6)
        self.assertNotRegex(logs, f"/|du -s|sbatch|{JOB_NAME}")

        # Each source tells the same, and all of them together count nothing twice.
        own_file = ["/var/log/stanchion.log", "/var/log/stanchion.log.1.gz"]
        shared_file, homes = ["/var/log/syslog", "/var/log/syslog.1.gz"], [f"{centre.root}/home"]
        for paths, duplicates in [(own_file, 0), (shared_file, 0), (homes, 0), (["/var/log", *homes], 12)]:
            with self.subTest(paths):
                report = centre.report(*paths)
                counts = [report[name] for name in ["records", "would_stop", "duplicates", "damaged"]]
                self.assertEqual(counts, [6, 6, duplicates, 0])
                self.assertEqual(report["by_user"], denials(alice=3, bob=1, carol=1, dana=1))
                self.assertEqual(report["by_rule"], denials(storage_scan=5, jobs_limit=1))
                self.assertEqual(report["by_host"], denials(**{HOST: 6}))
                self.assertEqual([(row["user"], row["stops"]) for row in report["repeated"]], [("alice", 3)])
        text = centre.must("root", "stanchion", "report", *own_file)
        self.assertIn("Audit mode let 6 calls go ahead that enforcement would stop.", text)

        # Enforcement. The administrator takes the rule, the user and the path from the refusal alone.
        self.set_policy(mode="enforce")
        self.assert_stopped(self.submit("carol"), "jobs.limit")
        refusal = self.scan("alice")
        self.assert_stopped(refusal, "storage.scan")
        self.assertRegex(refusal.stderr, rf"on {HOST}, \d{{4}}-\d\d-\d\d, under /etc/stanchion/policy.toml")
        self.assertIn("help@example.org", refusal.stderr)
        [(rule, path, user, uid)] = re.findall(
            r"(?s)\[(\S+)\].*? (/\S+).*user (\S+) \(uid (\d+)\)", refusal.stderr
        )
        self.assertEqual(int(uid), UIDS["alice"])
        exception = self.exempt(rule, "--user", user, "--path", path)
        self.assert_passes(self.scan("alice"))
        self.assert_stopped(self.scan("alice", "bob"), rule)
        self.assert_stopped(self.scan("bob", "alice"), rule)
        self.assert_stopped(self.submit("alice"), "jobs.limit")

        # It holds through its last day, and the refusal after that says why.
        self.assertIn(f"by: the exception {exception}", self.explain("alice", "--date", self.until).stdout)
        self.assertIn(f"expired on {self.until}", self.explain("alice", "--date", day(9)).stdout)
        self.expire()
        refusal = self.scan("alice")
        self.assert_stopped(refusal, rule)
        self.assertIn(f"the exception {exception} covered this, and expired on", refusal.stderr)
        self.assertIn(f"{exception}  expired  alice", centre.must("root", "stanchion", "allow"))
        self.assertIn("for user 5001 expired on", centre.must("root", "stanchion", "policy", "check"))

        centre.syslog("stanchion.log")
        report = centre.report("/var/log")
        self.assertEqual([report["records"], report["would_stop"]], [13, 6])
        self.assertEqual(report["by_user"], denials(alice=7, bob=2, carol=2, dana=1))
        self.assertEqual(
            [(row["user"], row["id"], row["uses"]) for row in report["exceptions"]], [("alice", exception, 1)]
        )

    def test_a_typo_never_reaches_the_users_and_one_made_by_hand_reaches_syslog(self) -> None:
        centre, policy = self.centre, self.centre.root / "etc/stanchion/policy.toml"
        self.set_policy(syslog="false")
        sound = policy.read_text()
        for typo in ["version = 1\n" + sound, sound.replace("max_time", "max_tmie"), ""]:
            self.assertEqual(self.apply(typo).returncode, 1)
        self.assertEqual(self.apply(sound + "# mine\n", "bob").returncode, 2)
        self.assertEqual(policy.read_text(), sound)
        self.assert_passes(centre.shell("bob", "ls"))

        policy.write_text("version = 1\n" + sound)
        self.assert_stopped(centre.shell("bob", f"ls {JOB_NAME}"), "guard.error")
        policy.write_text("")
        self.assertEqual(centre.shell("alice", "ls").returncode, 0)
        broken, empty = centre.syslog("stanchion.log").splitlines()
        self.assertIn("/etc/stanchion/policy.toml:2: duplicate key", broken)
        self.assertNotIn(JOB_NAME, broken)
        self.assertIn("is empty", empty)
        self.assertIn(
            "The site's policy was at fault in 2 calls",
            centre.must("root", "stanchion", "report", "/var/log"),
        )

        policy.chmod(0o600)
        self.set_policy()
        self.assert_passes(centre.shell("bob", "ls"))

    def test_a_ticket_raises_one_bound(self) -> None:
        centre = self.centre

        def fingerprint() -> object:
            return json.loads(centre.run("bob", "stanchion", "doctor", "--json").stdout)["fingerprint"]

        def submit(user: str, *options: str) -> Answer:
            return centre.run(user, "stanchion", "gate", "--", "sbatch", *options, "--wrap", "true")

        before = fingerprint()
        [limit] = re.findall(r"  limit: (\S+)", submit("alice", "--time=72:00:00").stderr)
        ticket = [
            "stanchion",
            "allow",
            "--limit",
            limit,
            "--user",
            "alice",
            "--until",
            self.until,
            "--reason",
            "T",
        ]
        for wrong, complaint in [("max_gpus=1", "has no `max_gpus`"), ("max_time=72", "is not a time")]:
            self.assertIn(complaint, centre.run("root", *ticket, "--set", wrong).stderr)
        said = centre.must("root", *ticket, "--set", "max_time=72h")
        self.assertIn("max_time is 72h in place of 24h, max_nodes stays 4", said)
        self.assertNotIn("Warning", said)
        self.assertNotEqual(fingerprint(), before)
        self.assert_submits(submit("alice", "--time=72:00:00"))
        self.assertIn("the limit is 72h", submit("alice", "--time=73:00:00").stderr)
        self.assert_stopped(submit("alice", "--nodes=5"), "jobs.limit")
        self.assert_stopped(submit("bob", "--time=72:00:00"), "jobs.limit")
        self.expire()
        self.assertIn("expired on", submit("alice", "--time=72:00:00").stderr)
        wide = centre.must("root", *self.ticket("jobs", "--user", "bob"))
        self.assertRegex(
            wide, r"(?s)Lifts all of jobs.limit general.*Lifts jobs.flood.*Warning: .*whole family"
        )

    def test_a_call_that_the_hook_and_the_gate_both_see_counts_once(self) -> None:
        centre = self.centre
        self.set_policy(mode="audit")
        for session, typed in [("one", " ".join(LONG_JOB)), ("one", "make"), ("two", "ls")]:
            payload = {"session_id": session, "tool_name": "Bash", "tool_input": {"command": typed}}
            self.assert_passes(centre.run("alice", "stanchion", "hook", stdin=json.dumps(payload)))
            if typed != "ls":
                self.assert_submits(self.submit("alice", STANCHION_SESSION=session))
        centre.syslog("stanchion.log")
        for source in ["/var/log", f"{centre.root}/home"]:
            report = centre.report(source)
            self.assertEqual([report["records"], report["would_stop"], report["sessions"]], [2, 2, 2])
            self.assertEqual(report["by_limit"], denials(general=2))
            self.assertEqual(report["clients"], {"claude": {"sessions": 2, "users": 1}})

    def test_a_whole_record_has_the_command_and_users_are_told_which_kind_is_sent(self) -> None:
        self.assertIn("no command or path", self.centre.must("alice", "stanchion", "log"))
        self.set_policy(syslog="true")
        self.scan("alice")
        self.submit("alice")
        scan, job = self.centre.syslog("stanchion.log").splitlines()
        self.assertIn(f"du -s {self.scratch}/alice", scan)
        self.assertIn(JOB_NAME, job)
        self.assertEqual(self.centre.report("/var/log")["by_user"], denials(alice=2))
        self.assertRegex(
            self.centre.must("alice", "stanchion", "log"), r"(?s)du -s.*Syslog gets the whole record"
        )
        self.assertNotIn("du -s", self.centre.must("bob", "stanchion", "log"))
        self.assertIn("Permission denied", self.centre.run("bob", "cat", "/var/log/stanchion.log").stderr)

    def test_a_groups_ticket_holds_in_the_hook_and_the_gate_until_it_is_revoked(self) -> None:
        centre = self.centre
        exception = self.exempt("jobs.limit", "--group", "lab")
        self.assertIn(f"groups = [{LAB}]", self.exceptions.read_text())
        for member in ["carol", "dana"]:
            self.assert_passes(centre.shell(member, " ".join(LONG_JOB)))
            self.assert_submits(self.submit(member))
            self.assertIn(f"{exception}  in force  lab", centre.must(member, "stanchion", "allow"))
        self.assert_stopped(centre.shell("bob", " ".join(LONG_JOB)), "jobs.limit")
        self.assert_stopped(self.submit("bob"), "jobs.limit")
        self.assert_stopped(self.scan("carol"), "storage.scan")
        self.assertNotIn(exception, centre.must("bob", "stanchion", "allow"))
        for user, code in [("carol", 0), ("bob", 1)]:
            answer = centre.run("root", "stanchion", "explain", "--user", user, " ".join(LONG_JOB))
            self.assertEqual(answer.returncode, code, answer.stdout)

        self.assertIn("only root", centre.run("carol", "stanchion", "allow", exception, "--revoke").stderr)
        self.assert_submits(self.submit("carol"))
        centre.must("root", "stanchion", "allow", exception, "--revoke")
        self.assert_stopped(self.submit("carol"), "jobs.limit")
        self.assertNotIn(exception, centre.must("root", "stanchion", "allow"))

    def test_the_environment_cannot_borrow_another_users_ticket(self) -> None:
        self.exempt("storage.scan", "--user", "alice")
        self.exempt("jobs.limit", "--user", "alice")
        self.assert_passes(self.scan("alice", USER="bob"))
        self.assert_submits(self.submit("alice"))
        forged = {"USER": "alice", "LOGNAME": "alice", "SUDO_USER": "alice", "UID": str(UIDS["alice"])}
        refusal = self.scan("bob", "alice", **forged)
        self.assert_stopped(refusal, "storage.scan")
        self.assertIn(f"user bob (uid {UIDS['bob']})", refusal.stderr)
        self.assert_stopped(self.submit("bob", **forged), "jobs.limit")
        self.assert_stopped(self.scan("dana", "alice", **forged), "storage.scan")
        self.assertEqual([self.explain(user).returncode for user in ["alice", "bob"]], [0, 1])
        self.centre.syslog("stanchion.log")
        self.assertEqual(self.centre.report("/var/log")["by_user"]["bob"]["deny"], 2)

    def test_a_user_whom_only_getent_knows(self) -> None:
        self.assertNotIn("dana", self.centre.must("root", "cat", "/etc/passwd"))
        self.assertIn(f"user dana (uid {UIDS['dana']})", self.scan("dana").stderr)
        self.assertEqual(self.explain("dana").returncode, 1)
        self.exempt("storage.scan", "--user", "dana")
        self.assert_passes(self.scan("dana"))
        self.assertEqual(self.explain("dana").returncode, 0)
        unknown = self.centre.run("root", *self.ticket("storage.scan", "--user", "erin"))
        self.assertEqual(unknown.returncode, 2)
        self.assertIn("knows no user `erin`", unknown.stderr)

        # Written by name in the policy, the exception covers nobody, and the check gives the number.
        with (self.centre.root / "etc/stanchion/policy.toml").open("a") as policy:
            policy.write('[[except]]\nrule = "jobs.limit"\nusers = ["dana"]\n')
        self.assert_stopped(self.submit("dana"), "jobs.limit")
        check = self.centre.must("root", "stanchion", "policy", "check")
        self.assertIn(f"write its number, {UIDS['dana']}", check)

    def test_a_broken_file_of_exceptions_stops_nobody_and_is_not_overwritten(self) -> None:
        exception = self.exempt("storage.scan", "--user", "alice")
        broken = self.exceptions.read_text() + "[[exce"
        self.exceptions.write_text(broken)
        job = self.centre.run("bob", "stanchion", "gate", "--", "sbatch", "--time=5", "--wrap", "true")
        self.assertIn("Submitted", job.stdout)
        for answer in [self.centre.shell("bob", "ls"), job]:
            self.assertEqual(answer.returncode, 0, answer.stderr)
            self.assertRegex(
                answer.stdout + answer.stderr, rf"Warning from policy \[guard.error\].*{EXCEPTIONS}"
            )
        self.assert_stopped(self.scan("alice"), "storage.scan")
        self.assertEqual(self.centre.run("root", "stanchion", "policy", "check").returncode, 1)
        self.assertEqual(self.centre.run("root", *self.ticket("jobs", "--user", "bob")).returncode, 2)
        self.assertEqual(self.centre.run("root", "stanchion", "allow", exception, "--revoke").returncode, 2)
        self.assertEqual(self.exceptions.read_text(), broken)

    def test_the_check_finds_a_file_of_exceptions_that_cannot_work(self) -> None:
        self.exempt("storage.scan", "--user", "alice")
        self.exceptions.write_text(self.exceptions.read_text().replace("storage.scan", "site.gone"))
        self.assertIn("can never apply", self.centre.must("root", "stanchion", "policy", "check"))
        self.exceptions.chmod(0o600)
        answer = self.centre.run("root", "stanchion", "policy", "check")
        self.assertEqual(answer.returncode, 1)
        self.assertIn("other users cannot read", answer.stdout)

    def test_only_root_in_person_grants_an_exception(self) -> None:
        ticket = self.ticket("storage.scan", "--user", "bob")
        answer = self.centre.run("bob", *ticket, USER="root")
        self.assertEqual(answer.returncode, 2)
        self.assertIn("only root", answer.stderr)
        self.assertFalse(self.exceptions.exists())

        # Root's own umask must not close the file to those it is for.
        self.centre.must("root", "sh", "-c", 'umask 077 && exec "$@"', "sh", *ticket)
        self.assert_passes(self.scan("bob"))
        commands = [
            " ".join(ticket),
            f"sed -i s/5002/5001/ {EXCEPTIONS}",
            f"tee -a {EXCEPTIONS}",
            f"rm {EXCEPTIONS}",
        ]
        for command in commands:
            with self.subTest(command):
                self.assert_stopped(self.centre.shell("root", command), "guard.tamper")
                self.assert_stopped(self.centre.shell("bob", f"sudo {command}"), "guard.tamper")
        write = self.centre.call("root", "Write", {"file_path": EXCEPTIONS, "content": ""})
        self.assert_stopped(write, "guard.tamper")
        self.assert_passes(self.centre.shell("bob", f"stanchion allow; cat {EXCEPTIONS}"))
