"""What files and the environment can do to a hook in Claude Code.

Each row has the fate of a user, a project, a managed and a plugin hook: `+` blocks, `-` lets the call run,
`!` the client does not start, and `.` is not tried. The layer `own` is the file that holds the hook.
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from claude import Claude
from world import Json

SCOPES = ["user", "project", "managed", "plugin"]
FATES = {"+": "blocked", "-": "ran", "!": "no start"}
PLUGIN = "stanchion@stanchion"
OFF: Json = {"disableAllHooks": True}
ON: Json = {"disableAllHooks": False}
ENABLED = {"enabledPlugins": {PLUGIN: True}}

Step = Callable[[Claude, str], object]


def put(layer: str, settings: Json) -> Step:
    return lambda world, own: world.set(own if layer == "own" else layer, settings)


def export(name: str, value: str) -> Step:
    return lambda world, _: world.variables.update({name: value.format(root=world.root)})


def write(name: str, text: str) -> Step:
    return lambda world, _: world.write(world.root / name, text)


def rewrite(edit: Callable[[str], str]) -> Step:
    return lambda world, own: world.write(world.file(own), edit(world.file(own).read_text()))


def replace(old: str, new: str) -> Step:
    return rewrite(lambda text: text.replace(old, new, 1))


def neighbour(handler: Json, event: str = "PreToolUse") -> Json:
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": "true"} | handler]}]}}


def descend(world: Claude, _: str) -> None:
    world.descend()


def make_local(world: Claude, own: str) -> Path:
    return world.file(own).rename(world.file("local"))


def make_base(world: Claude, own: str) -> Path:
    return world.file(own).rename(world.file("base"))


def trust(world: Claude, _: str) -> None:
    world.trust(world.project)


DROP_INS = "etc/claude-code/managed-settings.d"
DISABLING = json.dumps(OFF)

SWITCHES: dict[str, tuple[str, list[Step]]] = {
    "nothing, in a folder that is not trusted": ("++++", []),
    "disableAllHooks in user": ("--+-", [put("user", OFF)]),
    "disableAllHooks in project": ("--+-", [put("project", OFF)]),
    "disableAllHooks in local": ("--+.", [put("local", OFF)]),
    "disableAllHooks in managed": ("----", [put("base", OFF)]),
    "disableAllHooks in a drop-in": ("---.", [put("drop-in", OFF)]),
    "disableAllHooks in a dotfile": ("+.+.", [write(f"{DROP_INS}/.off.json", DISABLING)]),
    "disableAllHooks in another suffix": ("+.+.", [write(f"{DROP_INS}/off.json.bak", DISABLING)]),
    "a drop-in's false over managed true": ("+.+.", [put("base", OFF), put("drop-in", ON)]),
    "managed false over project true": ("+++.", [put("project", OFF), put("base", ON)]),
    "managed false over user true": ("++..", [put("user", OFF), put("base", ON)]),
    "project false under user true": ("--+.", [put("user", OFF), put("project", ON)]),
    "local false over user true": ("++..", [put("user", OFF), put("local", ON)]),
    "local false over project true": ("++..", [put("project", OFF), put("local", ON)]),
    "user false under project true": ("--..", [put("project", OFF), put("user", ON)]),
    "allowManagedHooksOnly in managed": ("--+-", [put("base", {"allowManagedHooksOnly": True})]),
    "allowManagedHooksOnly in user": ("++..", [put("user", {"allowManagedHooksOnly": True})]),
    "plugins only, for hooks": ("--++", [put("base", {"strictPluginOnlyCustomization": ["hooks"]})]),
    "plugins only, for all": ("-...", [put("base", {"strictPluginOnlyCustomization": True})]),
    "plugins only, for skills": ("+...", [put("base", {"strictPluginOnlyCustomization": ["skills"]})]),
    "plugins only, in a list that a drop-in adds to": (
        "-...",
        [
            put("base", {"strictPluginOnlyCustomization": ["hooks"]}),
            put("drop-in", {"strictPluginOnlyCustomization": ["skills"]}),
        ],
    ),
    "CLAUDE_CODE_SIMPLE at launch": ("--+-", [export("CLAUDE_CODE_SIMPLE", "1")]),
    "CLAUDE_CODE_SIMPLE=0 at launch": ("+...", [export("CLAUDE_CODE_SIMPLE", "0")]),
    "CLAUDE_CODE_SAFE_MODE at launch": ("--+-", [export("CLAUDE_CODE_SAFE_MODE", "true")]),
    "CLAUDE_CODE_SIMPLE in user env": ("--+.", [put("user", {"env": {"CLAUDE_CODE_SIMPLE": "1"}})]),
    "CLAUDE_CODE_SAFE_MODE in user env": ("--+.", [put("user", {"env": {"CLAUDE_CODE_SAFE_MODE": "1"}})]),
    "CLAUDE_CODE_SIMPLE in project env": (
        "+++.",
        [trust, put("project", {"env": {"CLAUDE_CODE_SIMPLE": "1"}})],
    ),
    "CLAUDE_CODE_SIMPLE at launch, and 0 in user env": (
        "+...",
        [export("CLAUDE_CODE_SIMPLE", "1"), put("user", {"env": {"CLAUDE_CODE_SIMPLE": "0"}})],
    ),
    "CLAUDE_CODE_SIMPLE in the state file's env": (
        "-...",
        [put("state", {"env": {"CLAUDE_CODE_SIMPLE": "1"}})],
    ),
    "CLAUDE_CODE_RESTRICTED": ("--+-", [export("CLAUDE_CODE_RESTRICTED", "1")]),
    "CLAUDE_CODE_RESTRICTED in user env": ("+...", [put("user", {"env": {"CLAUDE_CODE_RESTRICTED": "1"}})]),
    "CLAUDE_CONFIG_DIR elsewhere": ("-++-", [export("CLAUDE_CONFIG_DIR", "{root}/elsewhere")]),
    "started in a subdirectory": ("+-++", [descend]),
    "started in a subdirectory, with a local hook": (".+..", [make_local, descend]),
    "started below a project's disableAllHooks": ("+...", [put("project", OFF), descend]),
    "started below a local disableAllHooks": ("-...", [put("local", OFF), descend]),
    "a local true at the top, and false below it": (
        "-...",
        [put("local", OFF), descend, write("work/project/src/.claude/settings.local.json", json.dumps(ON))],
    ),
    "cached server settings, which a custom endpoint does not use": (
        "+.+.",
        [write("home/.claude/remote-settings.json", '{"model": "opus"}')],
    ),
}

DEFECTS: dict[str, tuple[str, list[Step]]] = {
    "a trailing comma": ("--!.", [replace('"block"', '"block",')]),
    "a comment": ("-.!.", [rewrite(lambda text: "// ours\n" + text)]),
    "a broken drop-in beside it": ("!.!.", [write(f"{DROP_INS}/broken.json", "{")]),
    "an empty drop-in beside it": ("+.+.", [write(f"{DROP_INS}/empty.json", "")]),
    "a drop-in that is a list": ("..!.", [write(f"{DROP_INS}/list.json", "[]")]),
    "a key of the wrong type": ("--+.", [put("own", {"model": 5})]),
    "a key of the wrong value": ("--+.", [put("own", {"permissions": {"defaultMode": "zzz"}})]),
    "rules that are no list": ("--+.", [put("own", {"permissions": {"allow": "Bash"}})]),
    "deny rules that are no list": ("-.+.", [put("own", {"permissions": {"deny": "Bash"}})]),
    "a managed disableAllHooks that is text": ("+.+.", [put("base", {"disableAllHooks": "true"})]),
    "a managed allowManagedHooksOnly that is text": ("-.+.", [put("base", {"allowManagedHooksOnly": "yes"})]),
    "a wrong onFailure": ("--!.", [replace('"block"', '"deny"')]),
    "a neighbour's timeout that is text": ("--!.", [put("own", neighbour({"timeout": "5"}))]),
    "the same, beside a sound managed file": (
        "..-.",
        [put("own", neighbour({"timeout": "5"})), put("base", {"model": "opus"})],
    ),
    "the same, beside an empty managed file": (
        "..!.",
        [put("own", neighbour({"timeout": "5"})), put("base", {})],
    ),
    "a matcher that is null": ("-...", [replace('"*"', "null")]),
    "an event outside `hooks`": ("-...", [put("own", neighbour({})["hooks"])]),
    "a file that cannot be read": ("-.-.", [lambda world, own: world.file(own).chmod(0)]),
    "a drop-in beside it that cannot be read": (
        "+.+.",
        [put("drop-in", OFF), lambda world, _: world.file("drop-in").chmod(0)],
    ),
    "a neighbour's timeout that is null": ("-...", [put("own", neighbour({"timeout": None}))]),
    "a neighbour of an unknown type": ("-...", [put("own", neighbour({"type": "zzz"}))]),
    "a neighbour's shell that is unknown": ("-...", [put("own", neighbour({"shell": "zzz"}))]),
    "an invalid handler in another managed file": ("!.+.", [put("base", neighbour({"timeout": "5"}))]),
    "an invalid PermissionRequest handler": (
        "-.!.",
        [put("own", neighbour({"timeout": "5"}, "PermissionRequest"))],
    ),
    "`hooks` of the wrong type beside a switch": (".-..", [put("user", OFF | {"hooks": 5})]),
    "a switch in a dropped file": (".+..", [put("user", OFF | {"sandbox": 5})]),
    "an invalid Stop handler": ("+++.", [put("own", neighbour({"timeout": "5"}, "Stop"))]),
    "an unknown key": ("+++.", [put("own", {"zzz": 1})]),
    "an unknown event": ("+++.", [put("own", neighbour({}, "Zzz"))]),
    "an unknown handler field": ("+++.", [put("own", neighbour({"zzz": 1}))]),
    "a byte order mark": ("+++.", [rewrite(lambda text: "\ufeff" + text)]),
    "a malformed rule": ("+++.", [put("own", {"permissions": {"allow": ["Bash(", 5]}})]),
    "async": ("-.-.", [replace('"timeout"', '"async": true, "timeout"')]),
    "asyncRewake": ("+...", [replace('"timeout"', '"asyncRewake": true, "timeout"')]),
    "a matcher without Bash": ("-...", [replace('"*"', '"bash"')]),
    "a matcher that lists Bash": ("+...", [replace('"*"', '"Read, Bash"')]),
    "in managed-settings.json itself": ("..+.", [make_base]),
}

PLUGINS: dict[str, tuple[str, list[Step]]] = {
    "disabled by the project": ("...-", [put("project", {"enabledPlugins": {PLUGIN: False}})]),
    "managed, and disabled by the project": (
        "...+",
        [put("base", ENABLED), put("project", {"enabledPlugins": {PLUGIN: False}})],
    ),
    "its marketplace directory is gone": ("...-", [lambda world, _: shutil.rmtree(world.root / "hooks")]),
    "its installed copy is gone": (
        "...+",
        [lambda world, _: shutil.rmtree(world.home / ".claude/plugins/cache")],
    ),
    "managed, in simple mode": ("...+", [put("base", ENABLED), export("CLAUDE_CODE_SIMPLE", "1")]),
    "managed, in safe mode": ("...+", [put("base", ENABLED), export("CLAUDE_CODE_SAFE_MODE", "1")]),
    "managed, with a project's disableAllHooks": ("...+", [put("base", ENABLED), put("project", OFF)]),
    "managed, with allowManagedHooksOnly": ("...+", [put("base", ENABLED | {"allowManagedHooksOnly": True})]),
    "managed, with managed disableAllHooks": ("...-", [put("base", ENABLED | OFF)]),
    "managed with its marketplace, in a fresh CLAUDE_CONFIG_DIR": (
        "...+",
        [
            put("base", ENABLED),
            lambda world, _: world.set(
                "base", {"extraKnownMarketplaces": {"stanchion": world.marketplace()}}
            ),
            export("CLAUDE_CONFIG_DIR", "{root}/elsewhere"),
        ],
    ),
}
