"""The hook inside the real Codex CLI, and what `stanchion doctor` says about it."""

import json
from collections.abc import Callable

from codex import Codex, add_file, scripted_shell, shell
from world import BLOCKED, FORBIDDEN, Json, TableTest

Step = Callable[[Codex], object]

OFF, ON = "[features]\nhooks = false\n", "[features]\nhooks = true\n"
CONFIG, HOOKS = "home/.codex/config.toml", "home/.codex/hooks.json"


def install(*words: str) -> Step:
    return lambda world: world.install(*words)


def append(name: str, text: str) -> Step:
    return lambda world: world.append(name, text.format(project=world.project))


def export(name: str, value: str) -> Step:
    return lambda world: world.variables.update({name: value.format(root=world.root)})


def link(name: str, target: str) -> Step:
    return lambda world: (world.root / name).symlink_to(world.root / target)


def edit_hooks(edit: Callable[[str], str]) -> Step:
    return lambda world: world.write(world.root / HOOKS, edit((world.root / HOOKS).read_text()))


def add_to_hooks(settings: Json) -> Step:
    return lambda world: world.merge(world.root / HOOKS, settings)


def neighbour(event: str, **fields: object) -> Step:
    return add_to_hooks({"hooks": {event: [{"hooks": [{"type": "command", "command": "true"} | fields]}]}})


USER, PROJECT, MANAGED = install("user", "--trust"), install("project", "--trust"), install("managed")
TRUST_FOLDER = append(CONFIG, '[projects."{project}"]\ntrust_level = "trusted"\n')
PROJECT_OFF = append("work/project/.codex/config.toml", OFF)

CONDITIONS: dict[str, tuple[str, list[Step]]] = {
    "no hook": ("ran", []),
    "a user hook that is not trusted": ("ran", [install("user")]),
    "a project hook that is not trusted": ("ran", [install("project")]),
    "a project hook in a trusted folder": ("ran", [install("project"), TRUST_FOLDER]),
    "a hook that has changed since": ("ran", [USER, edit_hooks(lambda text: text.replace(": 10", ": 11"))]),
    "trusted behind a neighbour": ("blocked", [neighbour("PreToolUse"), USER]),
    "CODEX_HOME": ("blocked", [export("CODEX_HOME", "{root}/codex"), USER]),
    "a relative CODEX_HOME": ("blocked", [export("CODEX_HOME", "./codex/"), USER]),
    "a linked CODEX_HOME": ("blocked", [link("link", "home"), export("CODEX_HOME", "{root}/link/c"), USER]),
    "a linked HOME": ("blocked", [link("link", "home"), export("HOME", "{root}/link"), USER]),
    "a linked .codex": ("blocked", [link("home/.codex", "scratch"), USER]),
    "below the project": ("blocked", [PROJECT, Codex.descend]),
    "a worktree of a trusted checkout": ("blocked", [PROJECT, Codex.enter_worktree]),
    "trusted from a worktree": ("blocked", [install("project"), Codex.enter_worktree, PROJECT]),
    "switched off by the user": ("ran", [USER, append(CONFIG, OFF)]),
    "switched off by the older key": ("ran", [USER, append(CONFIG, OFF.replace("hooks", "codex_hooks"))]),
    "switched off by a trusted project": ("ran", [USER, TRUST_FOLDER, PROJECT_OFF]),
    "switched off by another project": ("blocked", [USER, PROJECT_OFF]),
    "off by the machine's default": ("ran", [USER, append("etc/codex/config.toml", OFF)]),
    "on over that default": ("blocked", [USER, append("etc/codex/config.toml", OFF), append(CONFIG, ON)]),
    "off in managed_config": (
        "ran",
        [USER, append("etc/codex/managed_config.toml", OFF), append(CONFIG, ON)],
    ),
    "managed hooks only": (
        "ran",
        [USER, append("etc/codex/requirements.toml", "allow_managed_hooks_only=true")],
    ),
    "managed, and switched off by the user": ("blocked", [MANAGED, append(CONFIG, OFF)]),
    "managed, beside a broken hooks.json": ("blocked", [MANAGED, append(HOOKS, "[")]),
    "managed, beside a broken config.toml": ("no start", [MANAGED, append(CONFIG, "[")]),
    "a byte order mark": ("ran", [USER, edit_hooks(lambda text: "\ufeff" + text)]),
    "an unknown key": ("ran", [USER, add_to_hooks({"$schema": "x"})]),
    "a description": ("blocked", [USER, add_to_hooks({"description": "x"})]),
    "an invalid Stop handler": ("ran", [USER, neighbour("Stop", timeout=1.5)]),
    "an unknown event and field": ("blocked", [USER, neighbour("Zzz", zzz=1)]),
}


class RealCodex(TableTest):
    def test_commands_and_patches_are_blocked(self) -> None:
        def check(row: tuple[Step, list[str]]) -> None:
            register, options = row
            with Codex() as world:
                forbidden = [shell(FORBIDDEN), scripted_shell(FORBIDDEN), add_file("forbidden")]
                for call in forbidden:
                    self.assertFalse(world.play(call, options=options).mentions("Test cluster"))
                    self.assertTrue(world.has("forbidden"))
                    (world.cwd / "forbidden").unlink()
                register(world)
                before = world.doctor("--client", "codex")
                outcome = world.play(*forbidden, shell("touch ran"), add_file("patched"), options=options)
                self.assertEqual([world.has(name) for name in ["forbidden", "ran", "patched"]], [0, 1, 1])
                self.assertEqual(outcome.requests[-1].count(f"{BLOCKED} [test.deny]"), 3)
                self.assertIn("Test cluster", outcome.requests[0])
                self.assertTrue(before["live"])
                self.assertEqual(world.doctor("--client", "codex")["fingerprint"], before["fingerprint"])

        rows = {"user": (USER, []), "project": (PROJECT, []), "managed": (MANAGED, ["--disable", "hooks"])}
        self.each(rows, check)

    def test_a_warning_reaches_the_model_and_a_question_blocks(self) -> None:
        world = self.enterContext(Codex())
        USER(world)
        outcome = world.play(shell("touch unwise"), shell("touch doubtful"))
        self.assertEqual((world.has("unwise"), world.has("doubtful")), (True, False))
        self.assertTrue(outcome.mentions("[test.warn]") and outcome.mentions("cannot ask"))

    def test_a_headless_log_is_replayed(self) -> None:
        with Codex() as world:
            log = world.play(shell(FORBIDDEN), options=["--json"]).stdout
            world.write(world.root / "logs/run.jsonl", log)
            call = json.loads(world.must("stanchion", "replay", "--format", "jsonl", world.root / "logs"))
            self.assertEqual((call["verdict"], call["call"]), ("deny", FORBIDDEN))

    def test_a_missing_binary_blocks(self) -> None:
        world = self.enterContext(Codex())
        world.install("user", "--trust", "--program", str(world.root / "gone/stanchion"))
        self.assertTrue(world.play(shell("touch ordinary")).mentions("blocked by PreToolUse hook"))
        self.assertFalse(world.has("ordinary"))

    def test_doctor_agrees_with_the_client(self) -> None:
        def check(row: tuple[str, list[Step]]) -> None:
            fate, steps = row
            with Codex() as world:
                for step in steps:
                    step(world)
                report = world.doctor("--client", "codex")
                found = (world.verdict(), report["live"])
                self.assertEqual(found, (fate, fate == "blocked"), report["problems"])

        self.each(CONDITIONS, check)
