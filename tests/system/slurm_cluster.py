"""A real Slurm controller that can reach nothing: it lives in a network namespace with only loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PROGRAMS = ["unshare", "nsenter", "ip", "munged", "slurmctld", "sbatch", "scontrol"]
NODES = 64
MAX_ARRAY_SIZE = 5001
# Odd defaults, which no request asks for, show that a request left a value unset.
DEFAULT_MINUTES = 17
DEFAULT_MEGABYTES = 13
DEFAULT_PARTITION = "unnamed"
PARTITIONS = {
    DEFAULT_PARTITION: "Default=YES",
    "batch": "",
    "long": "MaxTime=7-00:00:00",
    "private": "Hidden=YES MaxNodes=4",
    "debug": "MaxTime=30 MaxNodes=2",
    "small": "MaxTime=1-12:30:00 MaxMemPerNode=65536",
}
# Without a second address, getaddrinfo refuses to resolve 127.0.0.1. `cat` holds the namespace open.
LOOPBACK = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo ready && exec cat"

Record = dict[str, str]
Daemon = tuple[list[str], list[str]]
"""How to start it, and a command that succeeds once it is ready."""


@dataclass(frozen=True)
class Cluster:
    directory: Path
    namespace_holder: int

    def environment(self) -> dict[str, str]:
        return {
            "PATH": PATH,
            "HOME": str(self.directory),
            "SLURM_CONF": str(self.directory / "slurm.conf"),
            "SLURM_BITSTR_LEN": "0",
        }

    def inside(self, *argv: str | Path) -> list[str | Path]:
        return ["nsenter", f"--target={self.namespace_holder}", "--net", *argv]

    def run(
        self, *argv: str | Path, cwd: Path | None = None, variables: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.inside(*argv),
            cwd=cwd or self.directory,
            env={**self.environment(), **(variables or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )

    def show_job(self, job_id: str) -> list[Record]:
        """One record for each part of the job."""
        shown = self.run("scontrol", "--oneliner", "show", "job", job_id)
        shown.check_returncode()
        return [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in shown.stdout.splitlines() if line]


def configuration(directory: Path, with_node: bool) -> str:
    """A node that really runs has none of the devices that the others claim."""
    devices = "" if with_node else " Gres=gpu:a100:64,gpu:h100:64,scratch:100"
    addresses = ",".join(["127.0.0.1"] * NODES)
    lines = [
        "ClusterName=oracle",
        f"SlurmctldHost={socket.gethostname().split('.')[0]}(127.0.0.1)",
        "SlurmUser=root",
        f"AuthInfo=socket={directory}/munge.socket",
        f"StateSaveLocation={directory}",
        f"SlurmctldPidFile={directory}/slurmctld.pid",
        f"SlurmdPidFile={directory}/slurmd.pid",
        f"SlurmdSpoolDir={directory}/spool",
        "SlurmdParameters=config_overrides",
        "ProctrackType=proctrack/linuxproc",
        "MailProg=/bin/true",
        "SelectType=select/cons_tres",
        "SelectTypeParameters=CR_CPU",
        f"DefMemPerNode={DEFAULT_MEGABYTES}",
        "GresTypes=gpu,scratch",
        f"MaxArraySize={MAX_ARRAY_SIZE}",
        "MaxJobCount=2000000",
        f"NodeName=n[1-{NODES}] NodeAddr={addresses} Port=[17001-{17000 + NODES}] CPUs=512"
        f" RealMemory=67108864{devices}",
        f"PartitionName=DEFAULT Nodes=ALL DefaultTime={DEFAULT_MINUTES}",
        *(f"PartitionName={name} {limits}" for name, limits in PARTITIONS.items()),
    ]
    return "\n".join(lines) + "\n"


def accounting_daemons(directory: Path, packages: Path) -> list[Daemon]:
    """MariaDB and slurmdbd, from Debian's packages as they are unpacked in `packages`."""
    [plugins], [more] = (list(root.glob("usr/lib/*/slurm-wlm")) for root in (Path("/"), packages))
    settings = directory / "slurmdbd.conf"
    settings.touch(0o600)
    settings.write_text(
        f"AuthInfo=socket={directory}/munge.socket\nDbdHost=localhost\nSlurmUser=root\n"
        f"PidFile={directory}/slurmdbd.pid\nPluginDir={plugins}:{more}\n"
        "StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStorageUser=root\n"
    )
    unpacked = ["env", f"LD_LIBRARY_PATH={more.parent}"]
    database = [
        "--no-defaults",
        "--user=root",
        f"--basedir={packages}/usr",
        f"--datadir={directory}/database",
        "--innodb-flush-log-at-trx-commit=0",
        "--innodb-log-file-size=8M",
    ]
    install = [*unpacked, f"{packages}/usr/bin/mariadb-install-db", *database, "--skip-test-db", "--force"]
    subprocess.run(["unshare", "--net", *install], env={"PATH": PATH}, check=True, capture_output=True)
    database += [f"--socket={directory}/database.socket", "--bind-address=127.0.0.1", "--skip-grant-tables"]
    return [
        ([*unpacked, f"{packages}/usr/sbin/mariadbd", *database], ["test", "-S", "database.socket"]),
        ([*unpacked, f"{packages}/usr/sbin/slurmdbd", "-D"], ["sacctmgr", "list", "cluster"]),
    ]


@contextmanager
def running_cluster(
    with_node: bool = False, accounting: Path | None = None, configure: Callable[[str], str] = str
) -> Iterator[Cluster]:
    """Needs root. No job can ever run, unless `with_node` starts a slurmd for n1.

    `accounting` is where slurmdbd and MariaDB are unpacked. `configure` may change the text of slurm.conf.
    """
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        raise RuntimeError(f"{', '.join(missing)} not found: install slurm-wlm, munge and iproute2")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stanchion-slurm-")))
        directory.chmod(0o755)
        (directory / "slurm.conf").write_text(configure(configuration(directory, with_node)))
        key = directory / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(1024))

        unshare = ["unshare", "--net", "sh", "-c", LOOPBACK]
        holder = stack.enter_context(
            subprocess.Popen(unshare, env={"PATH": PATH}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        if not holder.stdout or holder.stdout.readline() != b"ready\n":
            raise RuntimeError("cannot make a network namespace: run this as root")
        cluster = Cluster(directory, holder.pid)

        log = directory / "daemons.log"
        output = stack.enter_context(log.open("w"))
        munge_files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        munged = ["munged", "-F", *(f"--{name}={directory}/munge.{end}" for name, end in munge_files.items())]
        daemons = [
            (munged, ["test", "-S", "munge.socket"]),
            *(accounting_daemons(directory, accounting) if accounting else []),
            (["slurmctld", "-D"], ["scontrol", "show", "partition"]),
        ]
        if with_node:
            is_up = "scontrol show node n1 | grep -q 'SlurmdStartTime=[0-9]'"
            daemons.append((["slurmd", "-D", "-N", "n1"], ["sh", "-c", is_up]))
        for argv, probe in daemons:
            daemon = stack.enter_context(
                subprocess.Popen(
                    cluster.inside(*argv), env=cluster.environment(), stdout=output, stderr=output
                )
            )
            stack.callback(daemon.terminate)
            deadline = time.monotonic() + 60
            while cluster.run(*probe).returncode != 0:
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{argv[0]} did not start:\n{log.read_text()}")
                time.sleep(0.1)
        yield cluster
