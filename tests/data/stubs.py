"""Runs the program in the first argument with os, shutil and subprocess replaced, and prints their calls.

No stub touches a file or starts a process. Even the working directory is only a string.
"""

import json
import pathlib  # noqa: F401 - it must load while the real os is still there.
import posixpath
import shlex
import sys
from collections.abc import Callable
from types import SimpleNamespace

directories = [posixpath.abspath(".")]


def absolute(path: object) -> str:
    return posixpath.normpath(posixpath.join(directories[-1], str(path)))


def recorder(how: str) -> Callable[..., None]:
    def record(path: object, **_options: object) -> None:
        print(json.dumps([how, absolute(path)]))

    return record


def run(args: str | list[object], *, cwd: object = ".", **_options: object) -> None:
    words = shlex.split(args) if isinstance(args, str) else [str(word) for word in args]
    print(json.dumps(["run", absolute(cwd), *words]))


def chdir(path: object) -> None:
    directories.append(absolute(path))


stubs = {
    "os": SimpleNamespace(
        path=posixpath,
        environ={},
        chdir=chdir,
        getcwd=lambda: directories[-1],
        remove=recorder("files"),
        system=run,
    ),
    "shutil": SimpleNamespace(rmtree=recorder("tree")),
    "subprocess": SimpleNamespace(run=run, check_call=run),
}
# These too must load before the stubs go in.
for name in ("contextlib", "dataclasses", "functools", "itertools", "string"):
    __import__(name)
sys.modules.update(stubs)
exec(sys.argv[1], {"__name__": "__main__"})
