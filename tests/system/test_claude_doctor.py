"""What `stanchion doctor` says, beside what the real Claude Code does."""

import re
import shutil
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from claude import ALLOWING, Claude
from claude_conditions import DEFECTS, FATES, PLUGINS, SCOPES, SWITCHES, Step
from world import TableTest

Arrangement = Callable[[Claude], object]

LISTS = ["allow", "deny", "ask"]
DESTINATIONS = {"policy": "managed", "user": "user", "project": "project", "local": "local"}
LOADED = re.compile(r"Adding (\d+) (\w+) rule\(s\) to destination '(\w+)Settings'")
ODD_RULES = r"""Bash|Bash()|Bash(*)|Bash(|Bash)|bash(ls)|Bash(ls))|Bash(a) b| Bash(a)|Bash (a)
Bash(a)|Bash(a)||*|B*
mcp__*|mcp__a|mcp__a*|mcp__a__*|mcp__a__b(x)|mcp__a__b(x:y)|Zzz(a)|my_tool|9x|Bash Read|Bash(a:* b)|Bash(:*)
Read(a:*)|Edit(a:*)|Write(a:*)|Glob(a:*)|Grep(a:*)|Read(*.a)|WebFetch(a.b)|WebFetch(domain:a.b)|WebFetch(*)
WebSearch(a*)|WebSearch(a)|Bash(echo (a)|Bash(a\)|Bash(a\\)|Bash( )|mcp__a(x:y)"""


class Liveness(TableTest):
    def compare(self, conditions: dict[str, tuple[str, list[Step]]]) -> None:
        def check(row: tuple[str, str, list[Step]]) -> None:
            scope, fate, steps = row
            with Claude() as world:
                world.install(scope)
                for step in steps:
                    step(world, scope)
                report = world.doctor()
                found = (world.verdict(ALLOWING), report["live"])
                self.assertEqual(found, (fate, fate == "blocked"), report["problems"])

        rows = {
            f"{name}: {scope} hook": (scope, FATES[fate], steps)
            for name, (fates, steps) in conditions.items()
            for scope, fate in zip(SCOPES, fates, strict=True)
            if fate != "."
        }
        self.each(rows, check)

    def test_switches(self) -> None:
        self.compare(SWITCHES)

    def test_defects_in_a_file(self) -> None:
        self.compare(DEFECTS)

    def test_plugins(self) -> None:
        self.compare(PLUGINS)


def leave_git(world: Claude) -> None:
    shutil.rmtree(world.project / ".git")


def start_below(world: Claude) -> None:
    world.descend()
    for name in ["settings.json", "settings.local.json"]:
        world.merge(world.cwd / ".claude" / name, {"permissions": {"allow": ["Read", "Edit"]}})


def enter_worktree(world: Claude) -> None:
    world.write(world.project / ".gitignore", "settings.local.json")
    world.enter_worktree()


def trust(place: Callable[[Claude], Path]) -> Arrangement:
    return lambda world: world.trust(place(world))


def write_odd_rules(world: Claude) -> None:
    world.set("user", {"permissions": dict.fromkeys(LISTS, [5, *re.split(r"[|\n]", ODD_RULES)])})


class RuleCounts(TableTest):
    def test_each_layer_has_the_rules_that_the_client_logs(self) -> None:
        def check(row: tuple[str, list[Arrangement]]) -> None:
            allowing, steps = row
            with Claude() as world:
                for layer in ["base", "drop-in", "user", "project", "local"]:
                    world.set(layer, {"permissions": {kind: [f"Bash({layer} {kind})"] for kind in LISTS}})
                for step in steps:
                    step(world)
                reported: Counter[tuple[str, str]] = Counter()
                for summary in world.doctor()["layers"]:
                    reported += Counter({(summary["scope"], kind): summary[kind] for kind in LISTS})
                world.play(options=["--debug-file", str(world.root / "debug.log")])
                lines = LOADED.findall((world.root / "debug.log").read_text())
                logged = {(DESTINATIONS[to], kind): int(count) for count, kind, to in lines}
                self.assertEqual(dict(reported), logged)
                self.assertEqual({scope for scope, kind in logged if kind == "allow"}, set(allowing.split()))

        project, cwd = trust(lambda world: world.project), trust(lambda world: world.cwd)
        parent = trust(lambda world: world.project.parent)
        everyone, untrusted = "managed user project local", "managed user local"
        rows: dict[str, tuple[str, list[Arrangement]]] = {
            "trusted": (everyone, [project]),
            "not trusted": (untrusted, []),
            "malformed rules": (untrusted, [write_odd_rules]),
            "a dropped file": ("managed local", [lambda world: world.set("user", {"model": 5})]),
            "a trusted parent": (untrusted, [parent]),
            "trusted outside git": (everyone, [leave_git, project]),
            "a trusted parent outside git": (untrusted, [leave_git, parent]),
            "a committed local file": ("managed user", [Claude.commit]),
            "a committed local file, trusted": (everyone, [Claude.commit, project]),
            "below a trusted top": (everyone, [start_below, project]),
            "a trusted subdirectory": (untrusted, [start_below, cwd]),
            "a worktree of a trusted checkout": (everyone, [enter_worktree, project]),
            "a trusted worktree": (untrusted, [enter_worktree, cwd]),
            "allowManagedPermissionRulesOnly": (
                "managed",
                [project, lambda world: world.set("base", {"allowManagedPermissionRulesOnly": True})],
            ),
        }
        self.each(rows, check)


class Drift(TableTest):
    def test_starting_the_client_changes_nothing(self) -> None:
        with Claude() as world:
            world.set("project", {"permissions": {"allow": ["Bash(make *)"]}})
            world.install("project", "--trust")
            world.install("user")
            world.commit()
            before = world.doctor()
            self.assertEqual(world.verdict(), "blocked")
            self.assertEqual(world.doctor(), before)
            self.assertEqual(before["drift"], [])

    def test_instructions_are_drift_if_they_reach_the_model(self) -> None:
        def check(row: tuple[str, str | None, bool, list[Arrangement]]) -> None:
            name, drift, hides_agents, steps = row
            with Claude() as world:
                world.write(world.project / "AGENTS.md", "The committed words")
                world.commit()
                for step in steps:
                    step(world)
                slug = re.sub("[^A-Za-z0-9]", "-", str(world.project))
                world.write(world.root / name.format(slug=slug), "The stray words")
                ids = [note["id"] for note in world.doctor()["drift"]]
                session = world.play()
                self.assertEqual(ids, [drift] if drift else [])
                self.assertEqual(session.mentions("The stray words"), drift is not None)
                self.assertEqual(session.mentions("The committed words"), not hides_agents)

        parent, user, local = "instructions.parent", "instructions.user", "instructions.local"
        memory = "home/.claude/projects/{slug}/memory/MEMORY.md"
        rows: list[tuple[str, str | None, bool, list[Arrangement]]] = [
            ("work/CLAUDE.md", parent, True, []),
            ("work/CLAUDE.local.md", parent, True, []),
            ("work/.claude/CLAUDE.md", parent, True, []),
            ("work/AGENTS.md", parent, False, []),
            ("work/.claude/rules/a.md", parent, False, []),
            ("work/project/CLAUDE.local.md", local, True, []),
            ("work/project/.claude/CLAUDE.md", local, True, []),
            ("work/project/.claude/AGENTS.md", local, False, []),
            ("work/project/.claude/rules/a.md", local, False, []),
            ("home/.claude/CLAUDE.md", user, False, []),
            (
                "work/.claude/CLAUDE.md",
                user,
                False,
                [lambda w: w.variables.update(HOME=str(w.root / "work"))],
            ),
            ("home/.claude/rules/deep/a.md", user, False, []),
            ("home/.claude/AGENTS.md", None, False, []),
            (memory, "memory.auto", False, []),
            (memory, "memory.auto", False, [Claude.enter_worktree]),
            (memory, None, False, [lambda w: w.variables.update(CLAUDE_CODE_DISABLE_AUTO_MEMORY="true")]),
            (
                "home/m/MEMORY.md",
                "memory.auto",
                False,
                [lambda w: w.set("user", {"autoMemoryDirectory": "~/m"})],
            ),
        ]
        self.each({f"{index}: {row[0]}": row for index, row in enumerate(rows)}, check)
