//! Which of a walk's results a command goes on to use, as far as the walk's filters tell.
//!
//! A selection travels as the label of the mark that stands for the results, so it survives pipes,
//! variables and `xargs`.

use super::{path, text, wildcard};

const SEPARATOR: &str = "\0";
/// No name holds a slash, so this term cannot be mistaken for one.
const ONLY_FILES: &str = "/files";
const EXCEPT: &str = "/except/";
const NOT_NAMED: &str = "/not/";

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
    /// The selection of the last mark in `path` that stands for a walk's results.
    pub fn of(path: &str) -> Self {
        let Some((at, mark)) = path.rmatch_indices([text::STAR, text::ALL, text::FOUND]).next() else {
            return Self::default();
        };
        let label = mark.chars().flat_map(|mark| text::labels(&path[at..], mark)).next();
        Self::from_label(&label.unwrap_or_default())
    }

    pub fn from_label(label: &str) -> Self {
        let mut selection = Self::default();
        for term in label.split(SEPARATOR).filter(|term| !term.is_empty()) {
            match (term.strip_prefix(EXCEPT), term.strip_prefix(NOT_NAMED)) {
                (Some(glob), _) => selection.except.push(glob.to_owned()),
                _ if term == ONLY_FILES => selection.only_files = true,
                (_, Some(glob)) => selection.not_named.push(glob.to_owned()),
                _ => selection.names.push(term.to_owned()),
            }
        }
        selection
    }

    /// `mark` with this selection as its label.
    pub fn on(&self, mark: char) -> String {
        let mut terms = self.names.clone();
        terms.extend(self.except.iter().map(|glob| format!("{EXCEPT}{glob}")));
        terms.extend(self.not_named.iter().map(|glob| format!("{NOT_NAMED}{glob}")));
        terms.extend(self.only_files.then(|| ONLY_FILES.to_owned()));
        text::labelled(mark, &terms.join(SEPARATOR))
    }

    /// Whether `path` holds the results of a walk that are picked out by name.
    pub fn is_by_name(path: &str) -> bool {
        text::labels(path, text::FOUND).any(|label| !Self::from_label(&label).names.is_empty())
    }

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
    fn a_selection_survives_as_a_label() {
        let selection = Selection {
            only_files: true,
            names: vec!["*.o".into(), "!数据|100%*".into()],
            except: vec![".*".into()],
            not_named: vec!["a".into()],
        };
        assert_eq!(Selection::of(&format!("/p/{}", selection.on(text::FOUND))), selection);
        assert!(selection.leaves_out("/.claude/settings.json") && !selection.leaves_out("/src/a.o"));
    }
}
