"""`policy check` compares a policy with a real Slurm controller."""

import unittest

from slurm_cluster import Cluster, running_cluster
from support import STANCHION

# What is replaced in the draft, by what, and the one warning that this earns.
CHANGES = [
    (
        '"30m"',
        '"45m"',
        '`max_time` is 45m in partition "debug", and the scheduler has 30m, from the partition debug',
    ),
    (
        "max_nodes = 4",
        "max_nodes = 3",
        '`max_nodes` is 3 in partition "private", and the scheduler has 4, from the partition private',
    ),
    (
        '"64G"',
        '"128G"',
        '`max_mem_per_node` is 128G in partition "small", and the scheduler has 64G, '
        "from the partition small",
    ),
    ('"batch"', '"batch", "gone"', 'the scheduler has no partition "gone"'),
    (
        '"batch", ',
        "",
        'the scheduler\'s partition "batch" is not among `partitions`, so jobs for it are refused',
    ),
    ('"n[0-9]*"', '"cn*"', '"cn*" in `hosts.compute` matches none of the scheduler\'s nodes'),
]


class AgainstSlurm(unittest.TestCase):
    cluster: Cluster
    draft: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.cluster = cls.enterClassContext(running_cluster())
        cls.draft = cls.cluster.run(STANCHION, "policy", "init").stdout

    def check(self, policy: str, *options: str) -> tuple[int, list[str]]:
        """The exit code and the warnings."""
        (self.cluster.directory / "policy.toml").write_text(policy)
        answer = self.cluster.run(STANCHION, "policy", "check", *options, "policy.toml")
        warnings = [line for line in answer.stdout.splitlines() if line.startswith("warn ")]
        return answer.returncode, [line.removeprefix("warn policy.toml: ") for line in warnings]

    def test_the_draft_earns_no_warning(self) -> None:
        self.assertIn("[[jobs.limit]]", self.draft)
        self.assertEqual(self.check(self.draft, "--strict"), (0, []))

    def test_each_departure_earns_one_and_fails_only_a_strict_check(self) -> None:
        for old, new, warning in CHANGES:
            with self.subTest(warning):
                changed = self.draft.replace(old, new)
                self.assertEqual(self.check(changed), (0, [warning]))
                self.assertEqual(self.check(changed, "--strict"), (1, [warning]))
