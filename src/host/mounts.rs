//! The mount table, and which of its file systems are shared over a network.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;

use super::names;
use crate::model::{path, strings};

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
        autofs virtiofs cvfs gfs2 ocfs2 mmfs smbfs davfs cvmfs cvmfs2 ceph-fuse daos dfuse juicefs quobyte sshfs \
        rclone s3fs gcsfuse goofys geesefs mountpoint-s3 blobfuse blobfuse2 mfs moosefs lizardfs seaweedfs";
    strings::is_among(SHARED, file_system.trim_start_matches("fuse."))
}

pub fn network_mounts_in(table: &str) -> Vec<String> {
    const ESCAPES: [(&str, &str); 4] = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    let unescaped =
        |point: &str| ESCAPES.iter().fold(point.to_owned(), |point, (code, c)| point.replace(code, c));
    // A diskless node mounts `/` over the network, and systemd mounts parts of the system on demand.
    let is_system = |point: &str| {
        point == "/"
            || ["/proc", "/sys", "/dev", "/boot", "/efi"].iter().any(|top| path::is_within(point, top))
    };
    let mut shared: Vec<String> = Vec::new();
    for line in table.lines() {
        let mut fields = line.split(' ');
        let (Some(source), Some(point), Some(kind)) = (fields.next(), fields.next(), fields.next()) else {
            continue;
        };
        // A later mount hides an earlier one, as the real file system hides the automounter's.
        let point = if point.contains('\\') { unescaped(point).into() } else { Cow::from(point) };
        shared.retain(|earlier| *earlier != point);
        // Some programs give their name as the source, and plain `fuse` as the type.
        if is_network_type(if kind == "fuse" { source } else { kind }) && !is_system(&point) {
            shared.push(point.into_owned());
        }
    }
    shared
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

    #[test]
    fn an_automounter_counts_until_it_has_mounted_a_local_disk() {
        let table = "cvmfs2 /cvmfs/a fuse ro 0 0\nportal /doc fuse rw 0 0\nb: /b fuse.rclone rw 0 0\n\
            auto.p /p autofs rw 0 0\nsystemd-1 /proc/sys/fs/binfmt_misc autofs rw 0 0\n\
            systemd-1 /disk autofs rw 0 0\n/dev/sdb /disk ext4 rw 0 0\n";
        assert_eq!(network_mounts_in(table), ["/cvmfs/a", "/b", "/p"]);
    }
}
