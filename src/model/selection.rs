//! Which of a walk's results a command goes on to use, as far as the walk's filters tell.
//!
//! A selection travels in the part of a text that stands for the results, so it survives pipes,
//! variables and `xargs`.

use super::{path, wildcard};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// No result is a directory.
    pub only_files: bool,
    /// Globs of which each result's name matches one. Empty if the names are not filtered.
    pub names: Vec<String>,
    /// Globs on the names, or the paths from the walk's start, that are left out.
    pub except: Vec<String>,
    /// Globs on names that are left out, although what lies below them is not.
    pub not_named: Vec<String>,
}

impl Selection {
    pub fn admits_name(&self, name: &str) -> bool {
        self.names.is_empty() || wildcard::matches_any(&self.names, name)
    }

    /// Whether the file at `below` the walk's start is left out, or lies in a directory that is.
    pub fn leaves_out(&self, below: &str) -> bool {
        let below = below.trim_start_matches('/');
        if wildcard::matches_any(&self.not_named, path::base_name(below)) {
            return true;
        }
        let ends = below.match_indices('/').map(|(end, _)| end).chain([below.len()]);
        ends.map(|end| &below[..end]).any(|start| {
            let fits = |glob: &str| match glob.trim_end_matches('/') {
                name if !name.contains('/') => wildcard::matches(name, path::base_name(start)),
                anchored => [start, &format!("/{start}")].iter().any(|own| wildcard::matches(anchored, own)),
            };
            self.except.iter().any(|glob| fits(glob))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_lies_in_an_excepted_directory_is_left_out() {
        let selection =
            Selection { except: vec![".*".into()], not_named: vec!["a".into()], ..Selection::default() };
        assert!(selection.leaves_out("/.claude/settings.json") && !selection.leaves_out("/src/a.o"));
    }
}
