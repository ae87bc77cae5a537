"""What each earlier release stored or registered works unchanged once only the binary has been replaced."""

import json
import re
from typing import Any

from claude import Claude
from codex import Codex, shell
from releases import CLIENTS, CLONE, PLACES, RECORDINGS, SCENES, restore, stored
from world import BLOCKED, FORBIDDEN, Json, TableTest, World

# As a handler names the hook, with and without a shell, in JSON and in TOML.
HOOK = re.compile(r'stanchion(?: |",\s*"args": \[\s*")hook\b')


def recordings(scene: str) -> dict[str, Json]:
    files = {release.name: release / f"{scene}.json" for release in RECORDINGS.iterdir()}
    return {f"{scene} of {release}": json.loads(file.read_text()) for release, file in files.items()}


def registrations() -> dict[str, tuple[str, str, Json]]:
    return {
        name: (client, place, recording)
        for client in CLIENTS
        for place in PLACES
        for name, recording in recordings(f"{client}-{place}").items()
    }


def without_additions(new: Any, old: Any) -> Any:
    """A later release may add a field, or a further rule that agrees with the call's verdict."""
    # In 0.1.0, any description of the cluster switched the built-in limit on polling off.
    if old == {"call": "pass"} and new == {"call": "deny", "jobs.poll": "deny"}:
        return old
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_additions(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


def hooks_in(world: World) -> int:
    files = [lines for name, lines in stored(world).items() if "/.local/state/" not in name]
    return sum(len(HOOK.findall("\n".join(lines))) for lines in files)


class Upgrade(TableTest):
    def test_every_stored_file_gives_the_same_answers(self) -> None:
        def check(row: tuple[str, Json]) -> None:
            scene, recording = row
            with World() as world:
                restore(world, recording)
                old = recording["answers"]
                self.assertEqual(without_additions(SCENES[scene].ask(world), old), old)

        self.each({name: (scene, one) for scene in SCENES for name, one in recordings(scene).items()}, check)

    def test_each_real_client_blocks_through_its_old_registration(self) -> None:
        def check(row: tuple[str, str, Json]) -> None:
            client, _, recording = row
            with Claude() if client == "claude" else Codex() as world:
                restore(world, recording)
                if isinstance(world, Claude):
                    is_told = world.play(FORBIDDEN, "touch harmless").mentions(BLOCKED)
                else:
                    is_told = world.play(shell(FORBIDDEN), shell("touch harmless")).mentions(BLOCKED)
                made = [name for name in ["forbidden", "harmless"] if (world.root / CLONE / name).exists()]
                self.assertEqual((is_told, made), (True, ["harmless"]))

        self.each(registrations(), check)

    def test_install_replaces_an_old_registration(self) -> None:
        def check(row: tuple[str, str, Json]) -> None:
            client, place, recording = row
            with World() as world:
                restore(world, recording)
                world.must("stanchion", "install", "--client", client, "--trust", *PLACES[place].split())
                self.assertEqual((hooks_in(world), world.doctor("--client", client)["live"]), (1, True))

        self.each(registrations(), check)

    def test_uninstall_removes_an_old_registration(self) -> None:
        def check(row: tuple[str, str, Json]) -> None:
            client, place, recording = row
            with World() as world:
                restore(world, recording)
                self.assertEqual(hooks_in(world), 1)
                world.must("stanchion", "uninstall", "--client", client, *PLACES[place].split()[:2])
                self.assertEqual(hooks_in(world), 0)
                self.assertNotIn("brief", json.dumps(stored(world)))

        self.each(registrations(), check)
