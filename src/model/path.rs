//! Paths as text. Nothing here touches a file system, and a path may hold marks.

use crate::model::strings;
use crate::model::text::{self, Mark, PartlyKnown};

pub fn components(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    // A set of one is searched directly. A plain `char` starts `memchr`, which costs more than a name's length.
    path.split(['/']).filter(|name| !matches!(*name, "" | "."))
}

/// Whether `path` means the same in every working directory.
pub fn is_anchored(path: &str) -> bool {
    path.starts_with('/') || path.begins_opaque()
}

pub fn join(directory: &str, path: &str) -> String {
    if is_anchored(path) { path.to_owned() } else { inside(directory, path) }
}

/// `name` below `directory`, whatever it starts with.
pub fn inside(directory: &str, name: &str) -> String {
    [directory.trim_end_matches('/'), "/", name].concat()
}

/// Removes `.`, `..` and spare slashes. An unknown start is never removed.
pub fn normalize(path: &str) -> String {
    let absolute = path.starts_with('/');
    let is_odd = |pair: &[u8]| matches!(pair, [b'/', b'/' | b'.']);
    if absolute && !path.ends_with('/') && !path.as_bytes().windows(2).any(is_odd) {
        return path.to_owned();
    }
    let mut names: Vec<&str> = Vec::new();
    for name in components(path) {
        match name {
            ".." if absolute || names.len() > 1 => drop(names.pop()),
            ".." if !names.is_empty() => {}
            _ => names.push(name),
        }
    }
    if absolute { format!("/{}", names.join("/")) } else { names.join("/") }
}

pub fn base_name(path: &str) -> &str {
    match path.trim_end_matches('/') {
        "" => path.get(..1).unwrap_or_default(),
        trimmed => trimmed.rsplit(['/']).next().unwrap_or(trimmed),
    }
}

pub fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once(['/']) {
        Some((parent, _)) if !parent.trim_end_matches('/').is_empty() => parent.trim_end_matches('/'),
        _ if path.starts_with('/') => "/",
        // An unknown path has an unknown parent.
        _ if is_anchored(path) => Mark::Unknown.as_str(),
        _ => ".",
    }
}

/// Whether `path` is `directory` or lies inside it. Both must be normalized.
pub fn is_within(path: &str, directory: &str) -> bool {
    let rest = path.strip_prefix(directory.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The directory that `path` names or takes all the entries of: `/a` for both `/a` and `/a/*`.
pub fn swept_directory(mut path: &str) -> &str {
    if text::is_known(path) {
        return path;
    }
    if let Some((above, _)) = path
        .match_indices('/')
        .map(|(at, _)| path.split_at(at))
        .find(|(_, below)| below[1..].split('/').next().is_some_and(text::is_deep))
    {
        path = if above.is_empty() { "/" } else { above };
    }
    while path.contains('/') && text::is_sweep(base_name(path)) {
        path = parent(path);
    }
    path
}

/// Whether a name ends as files do and directories do not. For paths that cannot be looked up.
pub fn looks_like_file(path: &str) -> bool {
    const EXTENSIONS: &str = "bak bam bz2 c cfg ckpt conf cpp csv dat err fa fasta fastq h h5 hdf5 html ini \
        ipynb jpg json jsonl lock log md mp4 nc npy npz out parquet pbs pdf pkl png pt pth py safetensors sbatch \
        sh sif slurm tar tex tgz tmp toml tsv txt vcf xml xz yaml yml zip zst gz";
    let extension = path.rsplit_once(['.']).map(|(_, extension)| extension);
    extension.is_some_and(|extension| strings::is_among(EXTENSIONS, extension))
}

/// Where `which` finds a program.
pub fn somewhere_on_path(name: &str) -> String {
    join(&text::named("PATH"), name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalizing() {
        for (path, normal) in [
            ("/a//b/./c/..", "/a/b"),
            ("/../..", "/"),
            (&*format!("{}/../x", Mark::Unknown), &*format!("{}/x", Mark::Unknown)),
        ] {
            assert_eq!(normalize(path), normal);
        }
    }

    #[test]
    fn parents_and_names_agree_with_dirname_and_basename() {
        for (path, dir, name) in [("/a/b/", "/a", "b"), ("/a", "/", "a"), ("a", ".", "a"), ("/", "/", "/")] {
            assert_eq!((parent(path), base_name(path)), (dir, name));
        }
    }

    #[test]
    fn a_longer_name_is_not_inside() {
        assert!(is_within("/scratch/a", "/scratch") && is_within("/a", "/"));
        assert!(!is_within("/scratchpad", "/scratch"));
    }
}
