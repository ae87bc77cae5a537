//! Path patterns, matched against paths that may hold wildcards and unknown names themselves.

use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::{path, wildcard};

const ANY_DEPTH: &str = "**";
/// Names worth a direct look-up when a pattern gives only the shape of one.
const LIKELY_NAMES: &str = "id_rsa id_ed25519 id_ecdsa .env .env.local .env.production credentials \
    credentials.json secrets.json secrets.yaml secrets.toml key.pem privkey.pem server.key private.key token";
/// How many of a path's components may be guessed at.
const MOST_GUESSED: usize = 6;

/// A set of places in a pattern, one bit each.
type Positions = u128;
type Fits = fn(&str, &str) -> bool;

/// A pattern whose `~` and variables have been expanded.
#[derive(Clone, Debug)]
pub struct PathGlob {
    names: Vec<String>,
}

/// The components of a path, of which `/` is the first if it is absolute.
fn names(path: &str) -> impl Iterator<Item = &str> {
    path.starts_with('/').then_some("/").into_iter().chain(path::components(path))
}

pub fn is_literal(name: &str) -> bool {
    !name.contains(['*', '?', '['])
}

fn surely(pattern: &str, name: &str) -> bool {
    pattern == name || wildcard::matches(pattern, name)
}

fn possibly(pattern: &str, name: &str) -> bool {
    pattern == name || wildcard::overlaps(pattern, name)
}

impl PathGlob {
    /// Components past the 127th are left out.
    pub fn new(pattern: &str) -> Self {
        Self {
            names: names(&path::normalize(pattern))
                .take(Positions::BITS as usize - 1)
                .map(str::to_owned)
                .collect(),
        }
    }

    pub fn written(&self) -> String {
        path::normalize(&self.names.join("/"))
    }

    /// The directory above the first wildcard, which is empty for a pattern that starts with one.
    pub fn fixed_part(&self) -> String {
        let fixed = self.names.iter().take_while(|name| is_literal(name));
        path::normalize(&fixed.map(String::as_str).collect::<Vec<_>>().join("/"))
    }

    pub fn is_literal(&self) -> bool {
        self.names.iter().all(|name| is_literal(name))
    }

    /// Text that every match has in one of its names, which is far quicker to look for.
    pub fn sure_text(&self) -> &str {
        let last = self.names.iter().rfind(|name| name.contains(char::is_alphanumeric));
        let before_classes = last.and_then(|name| name.split('[').next()).unwrap_or_default();
        let pieces = before_classes.split(|c| matches!(c, '*' | '?') || !text::is_literal(c));
        pieces.max_by_key(|piece| piece.len()).unwrap_or_default()
    }

    pub fn takes_contents(&self) -> bool {
        self.names.last().is_some_and(|last| last == ANY_DEPTH || last == "*")
    }

    /// Whether every path that `path` stands for matches.
    pub fn matches(&self, path: &str) -> bool {
        self.is_complete(self.positions(names(path), surely))
    }

    /// Whether `path` matches, or lies inside something that does.
    pub fn covers(&self, path: &str) -> bool {
        self.is_passed(path, surely)
    }

    /// The same for some path that `path` stands for.
    pub fn may_cover(&self, path: &str) -> bool {
        self.is_passed(path, possibly)
    }

    /// Whether `path` may match, or lie above something that could.
    pub fn is_at_or_below(&self, path: &str) -> bool {
        self.positions(names(path), possibly) != 0
    }

    /// The same, except that `**` does not make every directory an ancestor.
    pub fn is_plainly_at_or_below(&self, path: &str) -> bool {
        let plain = self.names.iter().position(|name| name == ANY_DEPTH).unwrap_or(self.names.len());
        self.matches(path) || (names(path).count() <= plain && self.is_at_or_below(path))
    }

    /// A few concrete paths that match both this pattern and the wildcards in `path`.
    pub fn guesses(&self, path: &str) -> Vec<String> {
        if text::is_known(path) {
            return Vec::new();
        }
        let all: Vec<_> = names(path).collect();
        let (fixed, open) = all.split_at(all.iter().take_while(|name| !name.has_wildcard()).count());
        let mut found = Vec::new();
        if !open.is_empty() && open.len() <= MOST_GUESSED {
            for position in each(self.positions(fixed.iter().copied(), surely)) {
                guess(&self.names[position..], open, &path::normalize(&fixed.join("/")), &mut found);
            }
        }
        found.dedup();
        found
    }

    fn is_passed(&self, path: &str, fits: Fits) -> bool {
        let mut positions = self.onward(0);
        names(path).any(|name| {
            positions = self.step(positions, name, fits);
            self.is_complete(positions)
        })
    }

    fn is_complete(&self, positions: Positions) -> bool {
        positions >> self.names.len() != 0
    }

    /// The places in the pattern that matching can have reached after `names`.
    fn positions<'n>(&self, mut names: impl Iterator<Item = &'n str>, fits: Fits) -> Positions {
        let step = |positions, name| Some(self.step(positions, name, fits)).filter(|&next| next != 0);
        names.try_fold(self.onward(0), step).unwrap_or(0)
    }

    fn step(&self, positions: Positions, name: &str, fits: Fits) -> Positions {
        let next = each(positions).filter_map(|at| match self.names.get(at)?.as_str() {
            ANY_DEPTH => Some(at),
            pattern => fits(pattern, name).then_some(at + 1),
        });
        next.fold(0, |all, at| all | self.onward(at))
    }

    /// The place `at`, and those that follow when a `**` matches nothing.
    fn onward(&self, at: usize) -> Positions {
        let skipped = self.names[at..].iter().take_while(|name| *name == ANY_DEPTH).count();
        (at..=at + skipped).fold(0, |all, place| all | 1 << place)
    }
}

fn each(positions: Positions) -> impl Iterator<Item = usize> {
    (0..(Positions::BITS - positions.leading_zeros()) as usize).filter(move |at| positions >> at & 1 == 1)
}

fn guess(pattern: &[String], open: &[&str], so_far: &str, found: &mut Vec<String>) {
    const MOST_GUESSES: usize = 16;
    let deep = open.first().is_some_and(|name| text::is_deep(name));
    match (pattern.split_first(), open.split_first()) {
        _ if found.len() >= MOST_GUESSES || pattern.len() > MOST_GUESSED => {}
        (None, None) => found.push(so_far.to_owned()),
        (Some((first, [])), _) if first == ANY_DEPTH || first == "*" && deep => found.push(so_far.to_owned()),
        (Some((first, rest)), _) if first == ANY_DEPTH => guess(rest, open, so_far, found),
        (Some((first, rest)), Some((wanted, below))) => {
            // What a walk has found is at least one name, which has passed its filter.
            if deep && !below.is_empty() && !wanted.holds(Mark::Found) {
                guess(pattern, below, so_far, found);
            }
            let bare = first.replace('*', "");
            let likely = if is_literal(first) { "" } else { LIKELY_NAMES };
            let likely = likely.split_ascii_whitespace().filter(|name| wildcard::matches(first, name));
            for name in likely.chain([bare.as_str()]).filter(|name| !name.is_empty()) {
                let fits = if deep {
                    wanted.selection().admits_name(name)
                } else {
                    wildcard::expands_to(wanted, name)
                };
                let next = path::inside(so_far, name);
                if deep && !rest.is_empty() {
                    guess(rest, open, &next, found);
                }
                if fits && (!deep || rest.is_empty() || wanted.holds(Mark::Found)) {
                    guess(rest, below, &next, found);
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_stars_take_the_directory_and_everything_in_it() {
        let glob = PathGlob::new("/p/*/raw/**");
        assert!(glob.matches("/p/a/raw") && glob.matches("/p/a/raw/x/y") && !glob.matches("/p/a"));
        assert!(glob.is_at_or_below("/p/a") && glob.is_at_or_below("/") && !glob.is_at_or_below("/p/a/out"));
    }

    #[test]
    fn a_floating_pattern_is_not_plainly_below_everything() {
        let glob = PathGlob::new("**/data");
        assert!(glob.is_plainly_at_or_below("/a/data") && !glob.is_plainly_at_or_below("/a"));
    }

    #[test]
    fn guesses_fit_both_sides() {
        let guesses = |pattern, path| PathGlob::new(pattern).guesses(&text::activate(path));
        assert_eq!(guesses("**/.env", "/p/**"), ["/p/.env"]);
        assert_eq!(guesses("**/secrets/**", "/p/*/*.py"), ["/p/secrets"]);
        assert!(guesses("/h/.ssh/id_*", "/h/.ssh/*").contains(&"/h/.ssh/id_rsa".to_owned()));
        assert!(guesses("**/.env", "/p/*").is_empty() && guesses("/h/.ssh/id_*", "/h/.ssh/*.pub").is_empty());
    }
}
