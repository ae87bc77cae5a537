//! The files that git tracks, read from its index. That tells what lies deep in a repository without a walk.

use std::path::Path;

use super::disk;
use crate::model::{limits, path};

/// The tracked files of the working tree at `top`, relative to it. Nothing if its index cannot be read.
pub fn files(top: &str) -> Option<Vec<String>> {
    let mut git = path::inside(top, ".git");
    // In a linked worktree or a submodule, it is a file that names the directory.
    if let Ok(pointer) = disk::read_text(Path::new(&git), limits::SCRIPT) {
        git = path::join(top, pointer.trim().strip_prefix("gitdir: ")?);
    }
    let index = disk::read_bytes(Path::new(&path::inside(&git, "index")), limits::GIT_INDEX).ok()?;
    // The index does not say whether its hashes are SHA-1 or SHA-256. With the wrong one, the names do not fit.
    [20, 32].into_iter().find_map(|hash_length| names(&index, hash_length))
}

/// Reads versions 2 to 4 of the format, which gitformat-index(5) describes.
fn names(index: &[u8], hash_length: usize) -> Option<Vec<String>> {
    const STATUS_LENGTH: usize = 40;
    const HAS_MORE_FLAGS: usize = 0x4000;
    const NAME_LENGTH: usize = 0xFFF;
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte));
    let (header, mut rest) = index.strip_prefix(b"DIRC")?.split_at_checked(8)?;
    let (is_compressed, count) = (number(&header[..4]) == 4, number(&header[4..]));
    let (mut names, mut name, mut bytes) = (Vec::new(), Vec::new(), 0);
    for _ in 0..count {
        let flags = number(rest.get(STATUS_LENGTH + hash_length..)?.get(..2)?);
        let fixed = STATUS_LENGTH + hash_length + if flags & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
        rest = rest.get(fixed..)?;
        let kept = if is_compressed { name.len().checked_sub(take_varint(&mut rest)?)? } else { 0 };
        let length = rest.iter().position(|&byte| byte == 0)?;
        name.truncate(kept);
        name.extend(&rest[..length]);
        bytes += name.len();
        if flags & NAME_LENGTH != name.len().min(NAME_LENGTH) || bytes > limits::GIT_INDEX {
            return None;
        }
        names.push(String::from_utf8_lossy(&name).into_owned());
        let padding = if is_compressed { 1 } else { 8 - (fixed + length) % 8 };
        rest = rest.get(length + padding..)?;
    }
    Some(names)
}

fn take_varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut value: usize = 0;
    loop {
        let byte = *bytes.split_off_first()?;
        value |= usize::from(byte & 0x7F);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
