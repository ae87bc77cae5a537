//! Which names the files can have that reach the actions of a `find` expression.

use crate::model::{path, strings};

/// Globs of which each file's name matches one, or `None` if it may have any name.
type Globs = Option<Vec<String>>;

/// Follows an expression word by word.
#[derive(Default)]
pub(super) struct Names {
    inner: Group,
    /// The parentheses around the group in hand, outermost first.
    outer: Vec<Group>,
    /// What reaches each action that deletes or runs a command, and each that prints.
    acted_on: Vec<Globs>,
    printed: Vec<Globs>,
}

#[derive(Default)]
struct Group {
    /// What the alternatives before the last `-o` let through.
    earlier: Vec<Globs>,
    /// What the tests since then let through.
    current: Globs,
    /// The alternative in hand only names directories to leave out.
    prunes: bool,
    is_negated: bool,
}

/// Names are followed through this many parentheses and alternatives. Beyond that, any name is possible.
const MOST: usize = 64;

impl Names {
    pub fn take(&mut self, word: &str, value: Option<&str>, is_negated: bool) {
        match word {
            "(" => {
                self.outer.push(std::mem::replace(&mut self.inner, Group { is_negated, ..Group::default() }))
            }
            ")" => {
                let Some(outer) = self.outer.pop() else { return };
                let closed = std::mem::replace(&mut self.inner, outer);
                if !closed.is_negated {
                    self.inner.narrow(closed.passed());
                }
            }
            "-o" | "-or" | "," => {
                let ended = self.inner.current.take();
                if !std::mem::take(&mut self.inner.prunes) {
                    self.inner.earlier.push(ended);
                }
            }
            "-prune" => self.inner.prunes = true,
            "-delete" | "-rm" | "-exec" | "-execdir" | "-ok" | "-okdir" => {
                self.acted_on.push(self.reaching())
            }
            "-print" | "-print0" | "-printf" | "-ls" => self.printed.push(self.reaching()),
            _ if is_negated => {}
            _ => self.inner.narrow(value.and_then(|glob| name_in(word, glob)).map(|name| vec![name])),
        }
    }

    /// The globs on the results' names. It is empty if some result may have any name.
    pub fn of_results(self) -> Vec<String> {
        let actions = if self.acted_on.is_empty() { self.printed } else { self.acted_on };
        if actions.is_empty() { self.inner.passed() } else { union(actions) }.unwrap_or_default()
    }

    fn reaching(&self) -> Globs {
        let groups = std::iter::once(&self.inner).chain(self.outer.iter().rev());
        groups.take(MOST).find_map(|group| group.current.clone())
    }
}

impl Group {
    /// A file must pass every test, so any one of them describes it. The last is kept, unless it admits all.
    fn narrow(&mut self, globs: Globs) {
        if globs.as_ref().is_some_and(|globs| self.current.is_none() || *globs != ["*"]) {
            self.current = globs;
        }
    }

    fn passed(mut self) -> Globs {
        self.earlier.push(self.current);
        union(self.earlier)
    }
}

fn union(alternatives: Vec<Globs>) -> Globs {
    let mut all = alternatives.into_iter().collect::<Option<Vec<_>>>()?.concat();
    all.dedup();
    if all.iter().any(|glob| glob == "*") {
        return Some(vec!["*".to_owned()]);
    }
    (all.len() <= MOST).then_some(all)
}

/// The glob on a file's own name that a test holds.
fn name_in(test: &str, glob: &str) -> Option<String> {
    let name = match test {
        "-name" | "-iname" => glob,
        _ if strings::is_among("-path -ipath -wholename", test) && !glob.ends_with('*') => {
            path::base_name(glob)
        }
        _ => return None,
    };
    Some(if test.starts_with("-i") { name.to_lowercase() } else { name.to_owned() })
}
