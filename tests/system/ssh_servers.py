"""A real sshd for a login node, and one for its jump host, inside a Slurm cluster's network namespace."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from isolate import NOBODY
from slurm_cluster import Cluster
from world import World

# Debian's www-data, so that Slurm knows the number. The servers' own user table gives it another name.
ASMITH = 33
PORTS = {"gateway": 2201, "login1": 2202}
ENTER = 'mount --no-mtab --bind "$0" /etc/passwd && hostname "$1" && shift && exec "$@"'
SERVER = """ListenAddress 127.0.0.1:{port}
HostKey {far}/host_key
AuthorizedKeysFile {far}/authorized_keys
Banner {far}/banner
PidFile none
StrictModes no
SetEnv SLURM_CONF={slurm} SCRATCH={far}/scratch/asmith
"""
CLIENT = """Host hpc
  HostName 127.0.0.1
  Port {login1}
  ProxyJump gateway
Host gateway
  HostName 127.0.0.1
  Port {gateway}
Host *
  User asmith
  StrictHostKeyChecking accept-new
  LogLevel ERROR
"""


def new_key(file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file], check=True)


@contextmanager
def login_node(laptop: World, cluster: Cluster, shell: str = "/bin/bash") -> Iterator[Path]:
    """Makes `laptop` Alice's, from which `ssh hpc` logs in as asmith. Yields asmith's directory."""
    if not (sshd := os.environ.get("SSHD_BIN")):
        raise RuntimeError("set SSHD_BIN to the `sshd` executable")
    far = cluster.directory / "far"
    laptop.write(far / "banner", "Authorised users only.\n")
    laptop.write(far / "home/.bashrc", "echo Have a nice day >&2\n")
    laptop.write(far / "scratch/asmith/results", "precious\n")
    laptop.write(
        far / "passwd", f"root:x:0:0::/root:/bin/sh\nasmith:x:{ASMITH}:{ASMITH}::{far}/home:{shell}\n"
    )
    new_key(far / "host_key")
    new_key(laptop.home / ".ssh/id_ed25519")
    shutil.copy(laptop.home / ".ssh/id_ed25519.pub", far / "authorized_keys")
    subprocess.run(["chown", "-R", f"{ASMITH}:{ASMITH}", far], check=True)

    (laptop.etc / "stanchion/policy.toml").unlink()
    laptop.write(
        laptop.etc / "passwd",
        f"root:x:0:0::/root:/bin/sh\nalice:x:{NOBODY}:{NOBODY}::{laptop.home}:/bin/bash\n",
    )
    laptop.write(laptop.home / ".ssh/config", CLIENT.format(**PORTS))
    laptop.network = cluster.inside()
    with ExitStack() as stack:
        for name, port in PORTS.items():
            settings, log = far / f"{name}.conf", far / f"{name}.log"
            settings.write_text(SERVER.format(port=port, far=far, slurm=cluster.environment()["SLURM_CONF"]))
            become = ["setpriv", f"--reuid={ASMITH}", f"--regid={ASMITH}", "--groups=tty"]
            enter = ["unshare", "--mount", "--uts", "sh", "-c", ENTER, str(far / "passwd"), name, *become]
            argv = cluster.inside(*enter, sshd, "-D", "-e", "-f", settings)
            server = stack.enter_context(subprocess.Popen(argv, stderr=stack.enter_context(log.open("w"))))
            stack.callback(server.terminate)
            while "listening" not in log.read_text():
                if server.poll() is not None:
                    raise RuntimeError(f"sshd did not start:\n{log.read_text()}")
                time.sleep(0.1)
        yield far
