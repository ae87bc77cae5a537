//! Finding the project that an agent works in.

use crate::host::machine::Machine;
use crate::model::path;

/// `start` and the directories above it, up to the top of its repository. Outside a repository, only `start`.
///
/// The search stays below the home and within one mount, because an automounter can stall a look-up for a name that
/// it does not have.
pub fn way_to_top<'s>(start: &'s str, machine: &dyn Machine) -> Vec<&'s str> {
    let is_top = |directory: &str| machine.entry(&path::inside(directory, ".git")).is_some();
    let mut way = vec![start];
    if is_top(start) || !start.starts_with('/') {
        return way;
    }
    let (home, device) = (machine.variable("HOME").unwrap_or_default(), machine.device(start));
    let mut directory = path::parent(start);
    while directory != "/" && !path::is_within(&home, directory) && machine.device(directory) == device {
        way.push(directory);
        if is_top(directory) {
            return way;
        }
        directory = path::parent(directory);
    }
    vec![start]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::machine::ImaginedMachine;

    #[test]
    fn the_search_ends_at_a_repository_the_home_or_a_mount() {
        let files = ["/h/me/.git/HEAD", "/h/me/repo/.git", "/data/.git/HEAD"];
        let machine = ImaginedMachine {
            variables: [("HOME".to_owned(), "/h/me".to_owned())].into(),
            files: files.map(|file| (file.to_owned(), String::new())).into(),
            mounts: vec!["/data/lab".to_owned()],
            ..ImaginedMachine::default()
        };
        let top = |start| way_to_top(start, &machine).pop().unwrap();
        assert_eq!(top("/h/me/repo/src/deep"), "/h/me/repo");
        assert_eq!(top("/h/me/notes/2026"), "/h/me/notes/2026");
        assert_eq!(top("/data/lab/run"), "/data/lab/run");
        assert_eq!(top("/data/other/run"), "/data");
    }
}
