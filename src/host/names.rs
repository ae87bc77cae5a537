//! File names and variables that are not UTF-8, carried through ordinary strings without loss.
//!
//! Each byte that is not text stands as one private-use character, as with Python's `surrogateescape`.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::model::strings;

/// `name` as a string from which [`native`] gets the same bytes back.
pub fn to_text(name: impl AsRef<OsStr>) -> String {
    let mut whole = String::new();
    for chunk in name.as_ref().as_bytes().utf8_chunks() {
        whole += chunk.valid();
        whole.extend(chunk.invalid().iter().map(|&byte| strings::from_raw_byte(byte)));
    }
    whole
}

/// The path that the operating system knows by `path`.
pub fn native(path: &(impl AsRef<Path> + ?Sized)) -> Cow<'_, Path> {
    let path = path.as_ref();
    let Some(spelt) = path.to_str().filter(|spelt| !spelt.is_ascii()) else { return path.into() };
    let mut bytes = Vec::with_capacity(spelt.len());
    for c in spelt.chars() {
        match strings::to_raw_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    PathBuf::from(OsString::from_vec(bytes)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_the_round_trip() {
        let name = OsStr::from_bytes(b"/home/ren\xe9/caf\xc3\xa9\xff");
        assert_eq!(native(&to_text(name)).as_os_str(), name);
        assert_eq!(strings::printable(&to_text(name)), r"/home/ren\xE9/café\xFF");
    }
}
