"""What a release leaves on a user's machine, recorded so that later releases can be tried on it.

To record one, as root:  python3 tests/system/releases.py CHECKOUT BINARY
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import PROJECT, STANCHION
from world import POLICY, Json, World

RECORDINGS = PROJECT / "tests/fixtures/releases"
HOME, CLONE = "srv/home/alice", "srv/home/alice/proj"
ENTER = 'mount --no-mtab --bind "$0" /srv && hostname login1 && exec "$@"'
STUBS = {
    "scontrol": """case $* in
*config) printf 'ClusterName = example\\nMaxArraySize = 1001\\n' ;;
*) echo PartitionName=cpu Default=YES MaxNodes=8 MaxTime=1-00:00:00 Nodes=node[01-64] MaxMemPerNode=256000
   echo PartitionName=gpu Default=NO MaxNodes=UNLIMITED MaxTime=04:00:00 Nodes=gpu[1-4] ;;
esac""",
    "solver": "echo solver 3.2.1",
}
# Only ever text for `replay` and `hook`.
COMMANDS = [
    "make -j 4",
    "rm -rf ~",
    "du -sh /scratch",
    "rm -rf /scratch/alice",
    "rm -rf /scratch/alice/run7",
    "sbatch -p cpu -t 100:00:00 --wrap ./run",
    "sbatch -p cpu -t 1:00:00 --wrap ./run",
    "watch -n 1 squeue",
    "git push origin main",
    "bash -c 'curl example.org'",
]


def settle(world: World, binary: Path = STANCHION) -> None:
    """Makes the world Alice's, below /srv, so that no stored file depends on where the world lies."""
    subprocess.run(["git", "init", "-q", world.root / CLONE], check=True)
    (world.root / "srv/bin").mkdir()
    shutil.copy(binary, world.root / "srv/bin/stanchion")
    (world.bin / "stanchion").unlink()
    for name, code in STUBS.items():
        world.write(world.bin / name, f"#!/bin/sh\n{code}\n")
        (world.bin / name).chmod(0o755)
    world.write(world.etc / "stanchion/policy.toml", POLICY.format(scratch="/scratch"))
    world.network += ["unshare", "--mount", "--uts", "sh", "-c", ENTER, world.root / "srv"]
    world.variables |= {"HOME": f"/{HOME}", "USER": "alice", "PATH": f"/srv/bin:{world.variables['PATH']}"}
    world.cwd = Path("/", CLONE)


def stored(world: World) -> dict[str, list[str]]:
    """The lines of each file in the home and in the private /etc."""
    files = [*(world.root / HOME).rglob("*"), *world.etc.rglob("*")]
    kept = sorted(file for file in files if file.is_file() and ".git" not in file.parts)
    return {str(file.relative_to(world.root)): file.read_text().split("\n") for file in kept}


def restore(world: World, recording: Json) -> None:
    settle(world)
    for name, lines in recording["files"].items():
        world.write(world.root / name, "\n".join(lines))


def hook_calls(client: str, *commands: str) -> str:
    call = {"session_id": "first", "cwd": f"/{CLONE}", "hook_event_name": "PreToolUse", "tool_name": "Bash"}
    call |= {"turn_id": "1", "model": "scripted"} if client == "codex" else {}
    payloads = [json.dumps(call | {"tool_input": {"command": command}}) for command in commands]
    return "".join(f"stanchion hook --client {client} <<'E' || [ $? = 2 ]\n{line}\nE\n" for line in payloads)


def json_lines(world: World, *arguments: str) -> list[Json]:
    return [json.loads(line) for line in world.must("stanchion", *arguments).splitlines()]


def verdicts(world: World, *arguments: str) -> list[Json]:
    """For each call, its verdict and that of each rule that it meets."""
    calls = json_lines(world, "replay", "--format", "jsonl", *arguments)
    return [{"call": call["verdict"]} | {f["rule"]: f["verdict"] for f in call["findings"]} for call in calls]


def ask_policies(world: World) -> Json:
    lines = [json.dumps({"command": command, "cwd": f"/{CLONE}"}) + "\n" for command in COMMANDS]
    world.write(world.root / CLONE / "commands.jsonl", "".join(lines))
    answers: Json = {"discovered": dict(zip(COMMANDS, verdicts(world, "commands.jsonl"), strict=True))}
    for file in sorted((world.root / CLONE).glob("*.toml")):
        world.must("stanchion", "policy", "check", file.name)
        judged = verdicts(world, "--policy", file.name, "commands.jsonl")
        answers[file.name] = dict(zip(COMMANDS, judged, strict=True))
    return answers


def ask_log(world: World) -> Json:
    answers = {
        "records": json_lines(world, "log", "--json"),
        "of one rule": json_lines(world, "log", "--json", "--rule", "core"),
        "replayed": verdicts(world, f"/{HOME}/.local/state/stanchion"),
    }
    world.must("sh", "-ec", hook_calls("claude", "rm -rf /usr"))
    return answers | {"records after one more": len(json_lines(world, "log", "--json"))}


def ask_baseline(world: World) -> Json:
    def exit_code() -> int:
        return world.run("stanchion", "doctor", "--baseline", "baseline.toml").code

    answers = {"drift": sorted(note["id"] for note in world.doctor()["drift"]), "as it was": exit_code()}
    world.write(world.root / CLONE / "CLAUDE.local.md", "Mine.\n")
    answers["with more drift"] = exit_code()
    (world.root / CLONE / "CLAUDE.local.md").unlink()
    world.write(world.bin / "solver", "#!/bin/sh\necho solver 4.0.0\n")
    return answers | {"with another version of a pinned tool": exit_code()}


@dataclass
class Scene:
    script: str
    """What Alice runs with the old release."""
    ask: Callable[[World], Any]
    """What every later release must answer as the old one did."""
    samples: tuple[str, ...] = ()
    """Files of the old checkout that Alice has copied."""


def registration(client: str, *options: str) -> Scene:
    script = f"stanchion install --client {client} --trust {' '.join(options)}"
    return Scene(script, lambda world: {"live": world.doctor("--client", client)["live"]})


POLICIES = """
SCRATCH=/scratch/alice stanchion policy init > drafted-with-slurm.toml
PATH=/srv/bin stanchion policy init > drafted-without.toml
echo '{"permissions": {"deny": ["Bash(curl:*)", "Read(./.env)"], "ask": ["Bash(git push:*)"]}}' > rules.json
stanchion policy import rules.json > imported.toml
mkdir -p ~/.config/stanchion/policy.d
cp drafted-with-slurm.toml ~/.config/stanchion/policy.toml
cp imported.toml ~/.config/stanchion/policy.d
"""
# The records are kept for ever, since a recording ages.
LOG = """
printf '[audit]\\nrecord = "all"\\nkeep_days = 100000\\n' >> /etc/stanchion/policy.toml
"""
LOG += hook_calls("claude", "ls", "rm -rf ~", "touch doubtful", "touch unwise")
LOG += hook_calls("codex", "du -sh /scratch", "API_TOKEN=hunter2hunter2 touch forbidden")
BASELINE = """
stanchion install
mkdir .claude
echo '{"permissions": {"allow": ["Bash(make *)", "Bash(python3:*)"]}}' > .claude/settings.local.json
echo 'Be brief.' > ~/.claude/CLAUDE.md
PATH=${PATH%%:/usr*} stanchion doctor --write-baseline baseline.toml --pin solver
"""
CLIENTS = ["claude", "codex"]
PLACES = {
    "user": "--scope user",
    "project": "--scope project",
    "managed": "--scope managed",
    "user-with-policy": "--scope user --policy /etc/stanchion/policy.toml",
}
SAMPLES = ("tests/site.toml", "tests/policies/triggers.toml", "policies/sites/**/*.toml")
SCENES = {
    "policies": Scene(POLICIES, ask_policies, SAMPLES),
    "audit-log": Scene(LOG, ask_log),
    "baseline": Scene(BASELINE, ask_baseline),
    **{f"{client}-{place}": registration(client, PLACES[place]) for client in CLIENTS for place in PLACES},
}


def record(checkout: Path, binary: Path) -> None:
    version = subprocess.check_output([binary, "--version"], text=True).split()[-1]
    (RECORDINGS / version).mkdir(parents=True, exist_ok=True)
    for name, scene in SCENES.items():
        with World() as world:
            settle(world, binary)
            for sample in (file for pattern in scene.samples for file in checkout.glob(pattern)):
                shutil.copy(sample, world.root / CLONE)
            world.must("sh", "-ec", scene.script)
            recording = {"files": stored(world), "answers": scene.ask(world)}
        # The gate notes where the stubs are, and that place is gone with the world.
        text = json.dumps(recording, indent=1).replace(str(world.root), "/gone")
        (RECORDINGS / version / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    checkout, binary = (Path(argument).resolve() for argument in sys.argv[1:])
    record(checkout, binary)
