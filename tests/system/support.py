"""What the system tests share. They need real programs, so `cargo test` leaves them to `.ci/run`."""

import os
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
STANCHION = Path(os.environ.get("STANCHION_BIN", PROJECT / "target/release/stanchion")).resolve()
