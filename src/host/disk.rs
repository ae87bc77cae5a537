//! Reading and writing whole files with care.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use super::names::{native, to_text};
use anyhow::{Context, Result};

/// As much of a file's text as was read.
pub struct FileText {
    pub text: String,
    pub is_whole: bool,
}

impl FileText {
    pub fn whole(text: &str) -> Self {
        Self { text: text.to_owned(), is_whole: true }
    }
}

/// Opens a regular file and gives its length. A FIFO or a device is refused unopened.
fn open_regular(path: &Path) -> io::Result<(File, usize)> {
    let path = native(path);
    let metadata = fs::metadata(&path)?;
    if !metadata.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file"));
    }
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&path)?;
    Ok((file, usize::try_from(metadata.len()).unwrap_or(usize::MAX)))
}

/// Reads a regular file of at most `limit` bytes.
pub fn read_bytes(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let (file, length) = open_regular(path)?;
    if length > limit {
        return Err(io::Error::other(format!("larger than {} MiB", limit >> 20)));
    }
    let mut bytes = Vec::with_capacity(length + 1);
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The whole lines in the first `limit` bytes of a regular file, or nothing if it is binary.
///
/// As for bash, only a NUL in the first line makes a file binary: an installer has its archive after its code.
pub fn read_start(path: &str, limit: usize) -> io::Result<Option<FileText>> {
    let (file, length) = open_regular(Path::new(path))?;
    start_of(&file, length, limit)
}

/// The same for a file of this `length` that is open.
pub fn start_of(mut file: &File, length: usize, limit: usize) -> io::Result<Option<FileText>> {
    const FIRST_BLOCK: usize = 4096;
    let mut bytes = Vec::with_capacity(length.min(limit) + 1);
    (&mut file).take(FIRST_BLOCK as u64).read_to_end(&mut bytes)?;
    let mut first_line = bytes.iter().take_while(|&&byte| byte != b'\n');
    if first_line.any(|&byte| byte == 0) && encoding_rs::Encoding::for_bom(&bytes).is_none() {
        return Ok(None);
    }
    if bytes.len() == FIRST_BLOCK {
        file.take((limit - FIRST_BLOCK) as u64).read_to_end(&mut bytes)?;
    }
    let (mut text, is_whole) = (decode(bytes).0, length <= limit);
    if !is_whole {
        text.truncate(text.rfind('\n').map_or(text.len(), |end| end + 1));
    }
    Ok(Some(FileText { text, is_whole }))
}

/// All of a regular file, decoded as its byte order mark says. Bytes that are not text become U+FFFD.
pub fn read_text(path: &Path, limit: usize) -> io::Result<String> {
    Ok(decode(read_bytes(path, limit)?).0)
}

/// The text, and whether any byte was not text. The decoder's start-up is dear, and ASCII needs none.
fn decode(bytes: Vec<u8>) -> (String, bool) {
    if bytes.is_ascii() {
        return (String::from_utf8(bytes).unwrap_or_default(), false);
    }
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    (text.into_owned(), damaged)
}

/// The same for configuration, where a byte that is not text is an error.
pub fn read_exact_text(path: &Path, limit: usize) -> Result<String> {
    let bytes = read_bytes(path, limit).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, damaged) = decode(bytes);
    let line = || text.lines().position(|line| line.contains('\u{FFFD}')).unwrap_or(0) + 1;
    anyhow::ensure!(!damaged, "{}:{}: not UTF-8 text; save the file as UTF-8", path.display(), line());
    Ok(text)
}

/// A dangling link or a forbidden directory is there, so that reading it fails aloud.
pub fn is_there(path: &Path) -> bool {
    !fs::symlink_metadata(native(path)).is_err_and(|error| is_absent(&error))
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// The files in `directory` that end in `extension` and are not hidden, in order.
pub fn drop_ins(directory: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let listed =
        fs::read_dir(native(directory)).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = match listed {
        Err(error) if is_absent(&error) => Vec::new(),
        listed => listed.with_context(|| format!("cannot list {}", directory.display()))?,
    };
    let hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| path.extension().is_some_and(|ending| ending == extension) && !hidden(path));
    paths.sort();
    Ok(paths)
}

/// `path` as seen from this process's working directory.
pub fn absolute(path: impl AsRef<Path>) -> String {
    let path = std::path::absolute(&path).unwrap_or_else(|_| path.as_ref().to_owned());
    crate::model::path::normalize(&to_text(path))
}

/// Replaces a file in one step. It keeps its mode and owner.
/// A new one is private, or if `is_shared` readable by all, whatever the umask.
pub fn replace(path: &Path, text: &str, is_shared: bool) -> io::Result<()> {
    let (mode, directory_mode) = if is_shared { (0o644, 0o755) } else { (0o600, 0o700) };
    let path = &*native(path);
    let directory = path.parent().unwrap_or(Path::new("."));
    let missing: Vec<_> = directory.ancestors().take_while(|above| !is_there(above)).collect();
    fs::create_dir_all(directory)?;
    for made in missing {
        fs::set_permissions(made, Permissions::from_mode(directory_mode))?;
    }
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    let before = match fs::metadata(path) {
        Err(error) if is_absent(&error) => None,
        found => Some(found?),
    };
    if let Some(before) = &before {
        // Only root may give a file away, and anyone else's new file is rightly theirs.
        let _ = fchown(file.as_file(), Some(before.uid()), Some(before.gid()));
    }
    file.as_file()
        .set_permissions(before.map_or(Permissions::from_mode(mode), |before| before.permissions()))?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// The same for a private file that need not outlast a crash of the machine, and so is not waited for.
pub fn replace_quickly(path: &Path, text: &str) -> io::Result<()> {
    let directory = path.parent().unwrap_or(Path::new("."));
    std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700).create(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// Waits until what was written to `file` is stored. NFS reports a full quota only then, or on closing.
#[allow(unsafe_code, reason = "the standard library drops the result of closing")]
pub fn close_stored(file: File) -> io::Result<()> {
    file.sync_data()?;
    // SAFETY: the descriptor is open, and has no other owner.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// An empty file that has no name, and on Linux takes no room on any disk.
pub fn in_memory() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::memfd_create("stanchion", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    #[cfg(not(target_os = "linux"))]
    tempfile::tempfile()
}

/// The path by which this process was started, with its links unresolved. No argument can change it.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "rustix looks this function up at run time, and a static program finds none")]
pub fn started_from() -> Option<PathBuf> {
    // SAFETY: the entry is null, or points to a string that the kernel has put on the stack for the process's life.
    let path = unsafe {
        let entry = std::ptr::NonNull::new(libc::getauxval(libc::AT_EXECFN) as *mut libc::c_char)?;
        std::ffi::CStr::from_ptr(entry.as_ptr())
    };
    Some(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes()).into())
}

#[cfg(not(target_os = "linux"))]
pub fn started_from() -> Option<PathBuf> {
    std::env::current_exe().ok()
}

/// The program that a shell would start for `name`.
pub fn which(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(PathBuf::from(name)).filter(|path| is_program(path));
    }
    search_path().into_iter().map(|directory| directory.join(name)).find(|path| is_program(path))
}

pub fn search_path() -> Vec<PathBuf> {
    std::env::var_os("PATH").map(|path| std::env::split_paths(&path).collect()).unwrap_or_default()
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

/// Whether this process's user owns the file.
pub fn is_own(path: &str) -> bool {
    native(path).metadata().is_ok_and(|file| file.uid() == super::people::uid())
}

/// Whether `path` leads to this very file, as a hard link does too.
pub fn is_this_program(path: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    std::env::current_exe().is_ok_and(|own| identity(&own) == identity(path))
}

/// The first step on the way to `file` that keeps other users from reading it, with its mode.
pub fn closed_to_others(file: &Path) -> Option<(PathBuf, u32)> {
    const READ: u32 = 0o004;
    const ENTER: u32 = 0o001;
    let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let steps = file.ancestors().chain(real.ancestors());
    steps.filter_map(|step| Some((step, step.metadata().ok()?))).find_map(|(step, found)| {
        let needed = match found.is_dir() {
            true if step == file => READ | ENTER,
            true => ENTER,
            false => READ,
        };
        (found.mode() & needed != needed).then(|| (step.to_owned(), found.mode() & 0o7777))
    })
}
