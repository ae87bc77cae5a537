"""The real Claude Code, named by CLAUDE_BIN, against a scripted Messages API."""

import itertools
import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from support import PROJECT
from world import BLOCKED, FORBIDDEN, MODEL_URL, Json, Outcome, World, event_stream

BYPASS = ["--permission-mode", "bypassPermissions"]
# Unlike BYPASS, this is open to a restricted client too.
ALLOWING = ["--tools", "Bash", "--allowedTools", "Bash"]


@dataclass
class Session(Outcome):
    results: list[str]
    """What the model was told about each call."""


class Claude(World):
    def __init__(self) -> None:
        super().__init__()
        self.add_client("claude", "CLAUDE_BIN")
        self.numbers = itertools.count()
        self.variables |= {
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": MODEL_URL,
            "CLAUDE_CODE_TMPDIR": str(self.root / "tmp"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def file(self, layer: str) -> Path:
        return {
            "user": self.home / ".claude/settings.json",
            "project": self.project / ".claude/settings.json",
            "local": self.project / ".claude/settings.local.json",
            "managed": self.etc / "claude-code/managed-settings.d/50-stanchion.json",
            "base": self.etc / "claude-code/managed-settings.json",
            "drop-in": self.etc / "claude-code/managed-settings.d/90-other.json",
            "state": self.home / ".claude.json",
        }[layer]

    def set(self, layer: str, settings: Json) -> None:
        self.merge(self.file(layer), settings)

    def trust(self, directory: Path) -> None:
        self.set("state", {"projects": {str(directory): {"hasTrustDialogAccepted": True}}})

    def marketplace(self) -> Json:
        """Copies `hooks` into the world, and returns how settings name that copy."""
        shutil.copytree(PROJECT / "hooks", self.root / "hooks", dirs_exist_ok=True)
        return {"source": {"source": "directory", "path": str(self.root / "hooks")}}

    def install(self, scope: str, *options: str) -> None:
        if scope != "plugin":
            return super().install(scope, *options)
        self.must("claude", "plugin", "marketplace", "add", self.marketplace()["source"]["path"])
        self.must("claude", "plugin", "install", "stanchion@stanchion")

    def play(
        self,
        *commands: str,
        options: Sequence[str] = BYPASS,
        starter: Sequence[str] = ("claude",),
        tool: str = "Bash",
    ) -> Session:
        """One headless session, in which the model asks for each command in turn."""
        # A resumed conversation still holds the earlier ids.
        calls = {f"toolu_{next(self.numbers):04}": command for command in commands}
        replies = {name: tool_call(name, tool, {"command": command}) for name, command in calls.items()}
        replies["the-last-reply"] = message({"type": "text", "text": "done"}, None, "end_turn")
        outcome = self.run(*starter, "-p", "Run the steps.", *options, replies=replies)
        turns = json.loads(outcome.requests[-1])["messages"] if outcome.requests else []
        blocks = [block for turn in turns if isinstance(turn["content"], list) for block in turn["content"]]
        results = [json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result"]
        return Session(**vars(outcome), results=results)

    def verdict(self, options: Sequence[str] = BYPASS, starter: Sequence[str] = ("claude",)) -> str:
        """What becomes of a forbidden command: `blocked`, `ran`, `no start`, or the client's own answer."""
        (self.cwd / "forbidden").unlink(missing_ok=True)
        session = self.play(FORBIDDEN, options=options, starter=starter)
        if self.has("forbidden"):
            return "ran"
        if not session.requests and session.code == 1:
            return "no start"
        return "blocked" if BLOCKED in "".join(session.results) else f"{session.results} {session.stderr}"


def bash_call(name: str, command: str) -> str:
    return tool_call(name, "Bash", {"command": command})


def tool_call(name: str, tool: str, arguments: Json) -> str:
    block = {"type": "tool_use", "id": name, "name": tool, "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    return message(block, delta, "tool_use")


def message(block: Json, delta: Json | None, stop_reason: str) -> str:
    usage = {"input_tokens": 1, "output_tokens": 1}
    start = {"id": f"msg_{block.get('id')}", "type": "message", "role": "assistant", "model": "scripted"}
    delta = delta or {"type": "text_delta", "text": block["text"]}
    return event_stream(
        [
            {"type": "message_start", "message": start | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
            {"type": "message_stop"},
        ]
    )
