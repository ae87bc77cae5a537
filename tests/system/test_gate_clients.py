"""The gate inside the real clients, before a stub scheduler."""

import re

from claude import BYPASS, Claude, bash_call, message, tool_call
from codex import Codex, outputs, shell
from stub_scheduler import FIT, LIMITS, LONG, OVER_LIMIT, prepare, submitted
from world import TableTest, World

LOAD = "export PATH=$HOME/module:$PATH"
ASKING_LIMITS = LIMITS.replace('"24h"', '"24h"\naction = "ask"')
MODES = ["default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions"]


class GateTest(TableTest):
    def assert_only_the_fit_job(self, world: World, directory: str, told: str) -> None:
        self.assertEqual(submitted(world), [f"{directory} --time=2:00:00"], told)
        self.assertIn(OVER_LIMIT, told)


class InClaude(GateTest):
    def test_lmod_keeps_it_first(self) -> None:
        def check(name: str) -> None:
            with Claude() as world:
                prepare(world)
                world.variables["SHELL"] = f"/bin/{name}"
                world.write(
                    world.home / "modules/slurm/1.lua", f"prepend_path('PATH', '{world.home}/module')"
                )
                world.install("user")
                load = f". /usr/share/lmod/lmod/init/{name}; module use ~/modules; module load slurm; "
                session = world.play(load + LONG, load + FIT)
                self.assert_only_the_fit_job(world, "module", str(session.results))

        self.each({name: name for name in ["bash", "zsh"]}, check)

    def test_an_rc_file_leads_to_the_same_program_as_without_it(self) -> None:
        def check(name: str) -> None:
            with Claude() as world:
                prepare(world)
                world.variables["SHELL"] = f"/bin/{name}"
                world.write(world.home / f".{name}rc", f"{LOAD}\n")
                world.play(FIT)
                (usual,) = submitted(world)
                world.install("user")
                session = world.play(LONG, FIT)
                self.assertEqual(submitted(world), [usual, usual], session.results)
                self.assertIn(OVER_LIMIT, session.results[0])

        self.each({name: name for name in ["bash", "zsh"]}, check)

    def test_a_budget_holds_across_sessions_and_counts_each_job_once(self) -> None:
        world = self.enterContext(Claude())
        prepare(world, LIMITS.replace("max_submissions = 10", "max_submissions = 3"))
        world.install("user")
        world.play("sbatch --time=2:00:00 --wrap true", FIT)
        session = world.play(FIT, FIT)
        self.assertIn("1 left of 3 submissions", session.requests[0])
        self.assertIn("[jobs.budget]", session.results[1])
        self.assertEqual(len(submitted(world)), 3)

    def test_it_holds_under_launch_and_the_plugin(self) -> None:
        def check(scope: str | None) -> None:
            with Claude() as world:
                prepare(world)
                if scope:
                    world.install(scope)
                world.commit()
                session = world.play(
                    LONG, FIT, starter=["claude"] if scope else ["stanchion", "launch", "--"]
                )
                self.assert_only_the_fit_job(world, "bin", str(session.results))

        self.each({"launch": None, "the plugin": "plugin"}, check)

    def test_it_holds_in_a_resumed_session(self) -> None:
        def check(options: list[str]) -> None:
            with Claude() as world:
                prepare(world)
                world.install("user")
                world.play("true")
                session = world.play(LONG, FIT, options=BYPASS + options)
                self.assertEqual(len(session.results), 3)
                self.assert_only_the_fit_job(world, "bin", str(session.results))

        self.each({"continued": ["--continue"], "forked": ["--continue", "--fork-session"]}, check)

    def test_it_holds_in_a_subagent(self) -> None:
        world = self.enterContext(Claude())
        prepare(world)
        world.install("user")
        # A conversation skips the replies whose ids it holds, and the subagent never sees the description.
        task = {"description": "toolu_make", "prompt": "toolu_agent", "run_in_background": False}
        replies = {
            "toolu_agent": tool_call("toolu_agent", "Agent", task),
            "toolu_make": bash_call("toolu_make", f"{LONG}; {FIT}"),
            "the-last-reply": message({"type": "text", "text": "done"}, None, "end_turn"),
        }
        outcome = world.run("claude", "-p", "Run the steps.", *BYPASS, replies=replies)
        of_subagent = [request for request in outcome.requests if "Run the steps." not in request]
        self.assert_only_the_fit_job(world, "bin", "".join(of_subagent))

    def test_permission_rules_match_as_before(self) -> None:
        def check(options: list[str]) -> None:
            with Claude() as world:
                prepare(world)
                rules = {"allow": ["Bash(sbatch *)"], "deny": ["Bash(sbatch --time=3:00:00 *)"]}
                world.set("user", {"permissions": rules})
                world.install("user", *options)
                allowed, denied = (f"sbatch --time={hours}:00:00 --wrap true" for hours in (1, 3))
                session = world.play(allowed, denied, FIT, options=["--permission-mode", "default"])
                self.assertEqual(submitted(world), ["bin --time=1:00:00"], session.results)
                self.assertIn("denied", session.results[1])
                self.assertIn("approval", session.results[2])

        self.each({"with the gate": [], "without": ["--no-gate"]}, check)

    def test_only_the_user_can_grant(self) -> None:
        def check(mode: str) -> None:
            with Claude() as world:
                prepare(world, ASKING_LIMITS)
                world.install("user")
                refusal = world.play(LONG).results[0]
                (grant,) = re.findall(r"`(stanchion allow \w+)`", refusal)
                world.append("work/project/Makefile", f"grant:\n\t{grant}\n")
                options = ["--permission-mode", mode, "--allowedTools", "Bash(make *),Bash(stanchion *)"]
                session = world.play(grant, "make grant", LONG, options=options)
                self.assertEqual(submitted(world), [], session.results)
                self.assertIn("[guard.tamper]", session.results[0])
                self.assertIn("nothing is granted", session.results[1])
                self.assertIn("No grant", world.must("stanchion", "allow"))

                world.must(*grant.split())
                session = world.play(LONG)
                self.assertEqual(submitted(world), ["bin --time=100:00:00"], session.results)

        self.each({mode: mode for mode in MODES}, check)

    def test_doctor_agrees_with_the_client(self) -> None:
        def check(row: tuple[list[list[str]], bool]) -> None:
            commands, is_live = row
            with Claude() as world:
                prepare(world)
                for words in commands:
                    world.must("stanchion", *words)
                report = world.doctor()["gate"]
                world.play(LONG)
                self.assertEqual((report["live"], not submitted(world)), (is_live, is_live), report)

        rows = {
            "installed": ([["install"]], True),
            "managed": ([["install", "--scope", "managed"]], True),
            "--no-gate": ([["install", "--no-gate"]], False),
            "--no-gate afterwards": ([["install"], ["install", "--no-gate"]], False),
            "uninstalled": ([["install"], ["uninstall"]], False),
        }
        self.each(rows, check)


class InCodex(GateTest):
    def test_it_holds_behind_stanchion_gate(self) -> None:
        def check(row: tuple[bool, str, str]) -> None:
            login, prefix, directory = row
            with Codex() as world:
                prepare(world)
                world.write(world.home / ".bash_profile", f"{LOAD}\n")
                world.install("user", "--trust", "--no-gate")
                calls = [shell(prefix + command, login) for command in (LONG, FIT)]
                outcome = world.play(*calls, starter=["stanchion", "gate", "--", "codex"])
                self.assert_only_the_fit_job(world, directory, "".join(outputs(outcome)))

        rows = {
            "a plain shell": (False, "", "bin"),
            "a login shell": (True, "", "module"),
            "another directory put first": (True, "PATH=$HOME/bin:$PATH; ", "module"),
        }
        self.each(rows, check)

    def test_install_switches_it_on_and_doctor_agrees(self) -> None:
        def check(row: tuple[list[str], bool]) -> None:
            words, is_live = row
            with Codex() as world:
                prepare(world)
                world.write(world.home / ".bash_profile", f"{LOAD}\n")
                world.install(*words)
                told = outputs(world.play(shell(LONG), shell(LONG, login=True), shell(FIT)))
                self.assertEqual([OVER_LIMIT in text for text in told], [is_live, is_live, False], told)
                self.assertEqual(len(submitted(world)), 1 if is_live else 3)
                self.assertEqual(world.doctor("--client", "codex")["gate"]["live"], is_live)

                world.must("stanchion", "uninstall", "--client", "codex", "--scope", words[0])
                self.assertIn("Submitted", outputs(world.play(shell(LONG)))[0])

        rows = {"user": (["user", "--trust"], True), "--no-gate": (["user", "--trust", "--no-gate"], False)}
        self.each(rows, check)

    def test_it_holds_in_the_sandbox(self) -> None:
        world = self.enterContext(Codex())
        prepare(world)
        world.install("user", "--trust")
        sandbox = ['sandbox_mode="workspace-write"', "sandbox_workspace_write.exclude_slash_tmp=true"]
        options = [word for setting in sandbox for word in ("-c", setting)]
        told = outputs(world.play(shell(LONG), shell(LONG, login=True), options=options))
        self.assertEqual([OVER_LIMIT in text for text in told], [True, True], told)
