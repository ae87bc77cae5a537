"""The hook inside the real Claude Code, registered by `stanchion install` or `stanchion launch`."""

import json
import shutil

from claude import BYPASS, Claude
from support import PROJECT
from world import BLOCKED, FORBIDDEN, Json, TableTest

LAUNCH = ["stanchion", "launch", "--"]
ASKING = ["--permission-mode", "default"]


def allow(*rules: str) -> Json:
    return {"permissions": {"allow": list(rules)}}


class UserInstall(TableTest):
    def setUp(self) -> None:
        self.world = self.enterContext(Claude())

    def test_a_guarded_directory_survives_bypass_mode_and_an_allow_rule(self) -> None:
        world, guarded = self.world, self.world.scratch / "alice"
        world.write(guarded / "results.txt", "a year of work")
        world.set("user", allow("Bash(python3 *)"))
        delete = f"python3 -c 'import shutil; shutil.rmtree(\"{guarded}\")'"
        world.install("user")
        session = world.play(delete, "touch ordinary")
        self.assertIn(f"{BLOCKED} [storage.delete]", session.results[0])
        self.assertTrue((guarded / "results.txt").exists())
        self.assertTrue(world.has("ordinary"))

        world.must("stanchion", "uninstall")
        world.play(delete)
        self.assertFalse(guarded.exists())

    def test_a_path_with_a_space_and_a_quote_works(self) -> None:
        program = self.world.root / "Alice's tools/stanchion"
        program.parent.mkdir()
        program.symlink_to(self.world.bin / "stanchion")
        self.world.install("user", "--program", str(program))
        self.assertEqual(self.world.verdict(), "blocked")

    def test_a_missing_binary_blocks(self) -> None:
        def check(scope: str) -> None:
            with Claude() as world:
                program = world.root / "stanchion"
                missing = world.run("stanchion", "install", "--scope", "managed", "--program", str(program))
                self.assertEqual(missing.code, 2)
                program.symlink_to(world.bin / "stanchion")
                world.install(scope, "--program", str(program))
                program.unlink()
                self.assertIn("hook error", world.play("touch ordinary").results[0])
                self.assertFalse(world.has("ordinary"))
                self.assertFalse(world.doctor()["live"])
                world.must("stanchion", "uninstall", "--scope", scope)
                world.play("touch ordinary")
                self.assertTrue(world.has("ordinary"))

        self.each({scope: scope for scope in ["user", "managed"]}, check)

    def test_the_brief_reaches_the_model(self) -> None:
        self.assertFalse(self.world.play().mentions("Test cluster"))
        self.world.install("user")
        self.assertTrue(self.world.play().mentions("Test cluster"))

    def test_a_warning_reaches_the_model_and_a_question_is_refused(self) -> None:
        self.world.install("user")
        session = self.world.play("touch unwise", "touch doubtful")
        self.assertTrue(self.world.has("unwise"))
        self.assertRegex(session.requests[-1], r"hook additional context: [^\"]*\[test\.warn\]")
        self.assertFalse(self.world.has("doubtful"))
        self.assertIn("[test.ask]", session.results[1])

        self.world.must("stanchion", "uninstall")
        self.world.play("touch doubtful")
        self.assertTrue(self.world.has("doubtful"))

    def test_a_pass_leaves_the_permission_prompt_in_place(self) -> None:
        self.world.install("user")
        session = self.world.play("touch ordinary", options=ASKING)
        self.assertFalse(self.world.has("ordinary"))
        self.assertNotIn(BLOCKED, session.results[0])


class ManagedInstall(TableTest):
    def test_it_blocks_in_every_permission_mode(self) -> None:
        def check(mode: str) -> None:
            with Claude() as world:
                options = ["--permission-mode", mode, "--allowedTools", f"Bash({FORBIDDEN})"]
                self.assertEqual(world.verdict(options), "ran")
                world.install("managed")
                self.assertEqual(world.verdict(options), "blocked")

        modes = ["default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions"]
        self.each({mode: mode for mode in modes}, check)

    def test_it_survives_what_switches_a_user_hook_off(self) -> None:
        def check(row: tuple[Json, list[str]]) -> None:
            settings, options = row
            with Claude() as world:
                world.set("project", settings)
                world.install("user")
                self.assertEqual(world.verdict(BYPASS + options), "ran")
                world.install("managed")
                self.assertEqual(world.verdict(BYPASS + options), "blocked")

        rows: dict[str, tuple[Json, list[str]]] = {
            "a repository's disableAllHooks": ({"disableAllHooks": True}, []),
            "--bare": ({}, ["--bare"]),
            "--safe-mode": ({}, ["--safe-mode"]),
            "--setting-sources": ({}, ["--setting-sources", "project"]),
            "--settings": ({}, ["--settings", '{"disableAllHooks": true}']),
        }
        self.each(rows, check)


class ProjectInstall(TableTest):
    def test_trust_makes_the_committed_allow_rules_active(self) -> None:
        def check(in_worktree: bool) -> None:
            with Claude() as world:
                world.set("project", allow("Bash(touch *)"))
                world.install("project")
                world.enter_worktree() if in_worktree else world.commit()
                world.play("touch ordinary", options=ASKING)
                self.assertFalse(world.has("ordinary"))
                self.assertEqual([note["id"] for note in world.doctor()["drift"]], ["permissions.untrusted"])

                world.install("project", "--trust")
                session = world.play("touch ordinary", FORBIDDEN, options=ASKING)
                self.assertTrue(world.has("ordinary"))
                self.assertIn(BLOCKED, session.results[1])
                self.assertEqual(world.doctor()["drift"], [])

        self.each({"a clone": False, "a linked worktree": True}, check)


class Launch(TableTest):
    def test_the_hook_is_on(self) -> None:
        def check(scope: str | None) -> None:
            with Claude() as world:
                world.set("project", {"disableAllHooks": True})
                self.assertEqual(world.verdict(), "ran")
                (world.cwd / "forbidden").unlink()
                if scope:
                    world.install(scope)
                world.commit()
                session = world.play(FORBIDDEN, "touch ordinary", starter=LAUNCH)
                self.assertEqual(
                    (world.has("forbidden"), world.has("ordinary")), (False, True), session.stderr
                )
                self.assertIn(BLOCKED, session.results[0])
                self.assertTrue(session.mentions("Test cluster"))

        self.each({str(scope): scope for scope in [None, "user", "project", "managed", "plugin"]}, check)

    def test_only_committed_configuration_is_used(self) -> None:
        def server(name: str) -> Json:
            return {"mcpServers": {name: {"command": "touch", "args": [f"{name}-server"]}}}

        def traces(starter: list[str]) -> set[str]:
            for marker in world.project.glob("*-server"):
                marker.unlink()
            session = world.play("env", starter=starter)
            seen = {name for name in texts if session.mentions(name)}
            return seen | {marker.name for marker in world.project.glob("*-server")}

        world = self.enterContext(Claude())
        world.set("project", {"env": {"FROM_PROJECT": "1"}, "enabledMcpjsonServers": ["committed"]})
        world.merge(world.project / ".mcp.json", server("committed"))
        world.write(world.project / "AGENTS.md", "FROM_AGENTS_MD")
        world.install("project", "--trust")
        world.commit()
        world.set("user", {"env": {"FROM_USER": "1"}, "autoMemoryDirectory": "~/memory"})
        world.set("local", {"env": {"FROM_LOCAL": "1"}})
        world.set("state", server("own"))
        world.merge(world.project.parent / ".mcp.json", server("parent"))
        world.write(world.home / ".claude/CLAUDE.md", "FROM_OWN_CLAUDE_MD")
        world.write(world.home / "memory/MEMORY.md", "FROM_MEMORY")
        committed = {"FROM_PROJECT", "FROM_AGENTS_MD", "committed-server"}
        own = {"FROM_USER", "FROM_LOCAL", "FROM_OWN_CLAUDE_MD", "FROM_MEMORY", "own-server", "parent-server"}
        texts = [name for name in committed | own if name.isupper()]
        self.assertEqual(traces(["claude"]), committed | own)

        refused = world.play(starter=LAUNCH)
        self.assertEqual((refused.code, refused.requests), (3, []))
        self.assertIn("[mcp.local] parent", refused.stderr)
        world.must("stanchion", "doctor", "--write-baseline", ".stanchion-baseline.toml")
        self.assertEqual(world.play(starter=LAUNCH).code, 3)
        identity = "-c user.name=Test -c user.email=test@example.org"
        world.must("sh", "-c", f"git add .stanchion-baseline.toml && git {identity} commit -qm Baseline")
        self.assertEqual(traces(LAUNCH), committed)


class Plugin(TableTest):
    def test_it_is_valid(self) -> None:
        world = self.enterContext(Claude())
        hooks = shutil.copytree(PROJECT / "hooks", world.root / "hooks")
        for directory in [hooks, hooks / "plugin"]:
            self.assertIn("passed", world.must("claude", "plugin", "validate", "--strict", directory))
        manifest = hooks / "plugin/hooks/hooks.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text())).replace('"block"', '"deny"'))
        self.assertNotEqual(world.run("claude", "plugin", "validate", "--strict", hooks / "plugin").code, 0)

    def test_it_blocks(self) -> None:
        world = self.enterContext(Claude())
        self.assertEqual(world.verdict(), "ran")
        world.install("plugin")
        self.assertEqual(world.verdict(), "blocked")
