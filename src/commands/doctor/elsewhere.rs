//! The parts of Stanchion that run outside the client: far sides on clusters, and the watcher.

use serde::Serialize;

use super::note::{Kind, Note};
use crate::commands::connect::near;
use crate::commands::watch;
use crate::records::connections::Connection;

pub const FAR_SIDE: Kind = Kind(
    "connect.broken",
    "Commands that agents send to this cluster are not judged again there.",
    "Run `stanchion connect` again with the same host.",
);
const WATCHER: Kind = Kind(
    "watcher.died",
    "What agents have left running on this login node is not being measured.",
    "Start a new session, which starts it again.",
);

/// A cluster that `connect` has set up.
#[derive(Serialize)]
pub struct Cluster {
    pub destination: String,
    pub far_side: FarSide,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FarSide {
    /// Only the policy was stored.
    Absent,
    Untried,
    /// A command that was sent there has met the gate.
    Live,
    Broken,
}

/// The clusters, and what is wrong with them. Only with `may_connect` is any connection opened.
pub fn clusters(may_connect: bool) -> (Vec<Cluster>, Vec<Note>) {
    let connections = match Connection::all() {
        Ok(all) => all,
        Err(error) => return (Vec::new(), vec![FAR_SIDE.about(&format!("{error:#}"), None)]),
    };
    let (mut clusters, mut problems) = (Vec::new(), Vec::new());
    for connection in connections {
        let far_side = match near::fault(&connection, may_connect) {
            Some(fault) => {
                problems.push(FAR_SIDE.about(&format!("{}: {fault}", connection.destination), None));
                FarSide::Broken
            }
            None if connection.far_side.is_none() => FarSide::Absent,
            None if may_connect => FarSide::Live,
            None => FarSide::Untried,
        };
        clusters.push(Cluster { destination: connection.destination, far_side });
    }
    (clusters, problems)
}

pub fn risks() -> Option<Note> {
    watch::has_died().then(|| WATCHER.about(watch::DIED, None))
}
