//! The mount table, and which of its file systems are shared over a network.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;

use super::names;
use crate::model::text;

pub const TABLE: &str = "/proc/self/mounts";

/// Where network file systems are mounted. Only Linux has the table.
pub fn network_mounts() -> io::Result<Vec<String>> {
    let mut table = Vec::with_capacity(16 << 10);
    if cfg!(target_os = "linux") {
        File::open(TABLE)?.read_to_end(&mut table)?;
    }
    Ok(network_mounts_in(&names::to_text(OsStr::from_bytes(&table))))
}

pub fn is_network_type(file_system: &str) -> bool {
    const SHARED: &str = "nfs nfs4 lustre gpfs beegfs ceph panfs wekafs glusterfs cifs smb3 afs dvs pvfs2 \
        fuse.glusterfs fuse.ceph fuse.ceph-fuse fuse.daos fuse.juicefs fuse.quobyte fuse.sshfs";
    text::is_among(SHARED, file_system)
}

fn network_mounts_in(table: &str) -> Vec<String> {
    const ESCAPES: [(&str, &str); 4] = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    let unescaped =
        |point: &str| ESCAPES.iter().fold(point.to_owned(), |point, (code, c)| point.replace(code, c));
    let shared = table.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (point, kind) = (fields.next()?, fields.next()?);
        is_network_type(kind).then(|| unescaped(point))
    });
    // A diskless node mounts `/` over the network; that does not make every path shared storage.
    shared.filter(|point| point != "/").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_network_file_systems_are_shared() {
        let table =
            "/dev/sda1 / ext4 rw 0 0\nmds:/fs /my\\040scratch lustre rw 0 0\nfiler:/h /home nfs4 rw 0 0\n";
        assert_eq!(network_mounts_in(table), ["/my scratch", "/home"]);
    }
}
