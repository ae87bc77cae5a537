"""An `sbatch` that only notes what it was asked, and a Makefile that hides the request from the hook."""

from pathlib import Path

from world import BLOCKED, World

LIMITS = """
[[jobs.limit]]
max_time = "24h"

[[jobs.budget]]
per = "1h"
max_submissions = 10
"""
MAKEFILE = """train:
\tsbatch --time=$(HOURS):00:00 --wrap true
"""
LONG, FIT = "make train HOURS=100", "make train HOURS=2"
OVER_LIMIT = f"{BLOCKED} [jobs.limit]"


def add_sbatch(world: World, directory: Path) -> None:
    note = f'echo "{directory.name} $1" >>{world.root}/submitted'
    world.write(directory / "sbatch", f"#!/bin/sh\n{note}\necho Submitted batch job 1\n")
    (directory / "sbatch").chmod(0o755)


def prepare(world: World, limits: str = LIMITS) -> None:
    """One `sbatch` is on PATH, and another in `~/module`."""
    add_sbatch(world, world.bin)
    add_sbatch(world, world.home / "module")
    world.append("etc/stanchion/policy.toml", limits)
    world.write(world.project / "Makefile", MAKEFILE)


def submitted(world: World) -> list[str]:
    """For each call, the name of that `sbatch`'s directory and its first argument."""
    notes = world.root / "submitted"
    return notes.read_text().splitlines() if notes.exists() else []
