//! The parts of Stanchion that run outside the client: far sides on clusters, and the watcher.

use super::note::{Kind, Note};
use crate::commands::connect::near;
use crate::commands::watch;
use crate::records::connections::Connection;

const FAR_SIDE: Kind = Kind(
    "connect.broken",
    "Commands that agents send to this cluster are not judged again there.",
    "Run `stanchion connect` again with the same host.",
);
const WATCHER: Kind = Kind(
    "watcher.died",
    "What agents have left running on this login node is not being measured.",
    "Start a new session, which starts it again.",
);

/// Only with `may_connect` is any connection opened.
pub fn problems(may_connect: bool) -> Vec<Note> {
    let fault = |connection: &Connection| {
        Some(format!("{}: {}", connection.destination, near::fault(connection, may_connect)?))
    };
    let faults = Connection::all()
        .map_or_else(|error| vec![format!("{error:#}")], |all| all.iter().filter_map(fault).collect());
    faults.iter().map(|fault| FAR_SIDE.about(fault, None)).collect()
}

pub fn risks() -> Option<Note> {
    watch::has_died().then(|| WATCHER.about(watch::DIED, None))
}
