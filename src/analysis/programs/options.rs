//! The one option parser that every program shares.
//!
//! A *spec* lists options, separated by blanks. Each is its spellings joined by `|`, then `=` if it
//! takes a value, `==` for two, or `?` for a value that can only be attached. A spelling that starts
//! with `@` is a role, by which a table tells shared code what the option means. `~` on its own
//! allows abbreviated long options. An option that is not listed is a flag.

use std::borrow::Cow;

use crate::model::text;

#[derive(Debug, Default)]
pub struct Options<'a> {
    pub given: Vec<Given<'a>>,
    pub operands: Vec<&'a str>,
    /// The words from the first operand on, where options end there.
    pub rest: &'a [String],
}

#[derive(Debug)]
pub struct Given<'a> {
    /// The spellings in the spec, or the option as typed.
    spellings: Cow<'a, str>,
    pub listed: bool,
    /// The last of its values.
    pub value: Option<&'a str>,
    /// How many operands came before it.
    pub position: usize,
    /// How many words follow it and its values.
    pub words_after: usize,
}

impl Given<'_> {
    pub fn spellings(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.spellings.split(['|'])
    }

    pub fn is(&self, names: &str) -> bool {
        self.spellings().any(|spelling| text::is_among(names, spelling))
    }
}

impl<'a> Options<'a> {
    /// Options and operands in any order, as GNU programs take them.
    pub fn anywhere(spec: &'a str, arguments: &'a [String]) -> Self {
        let mut options = Self { rest: arguments, ..Self::default() };
        while options.take_leading(spec)
            && let Some(operand) = options.rest.split_off_first()
        {
            options.operands.push(operand);
        }
        options.operands.extend(std::mem::take(&mut options.rest).iter().map(String::as_str));
        options
    }

    /// Options up to the first operand.
    pub fn leading(spec: &'a str, arguments: &'a [String]) -> Self {
        let mut options = Self { rest: arguments, ..Self::default() };
        options.take_leading(spec);
        options
    }

    /// Takes the first word of [`Self::rest`] as an operand, and the options after it.
    pub fn take_operand(&mut self, spec: &'a str) -> Option<&'a str> {
        let operand = self.rest.split_off_first()?;
        self.operands.push(operand);
        self.take_leading(spec);
        Some(operand)
    }

    /// Whether any of the blank-separated `names` was given.
    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|given| given.is(names))
    }

    pub fn values(&self, names: &str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.given.iter().filter(move |given| given.is(names)).filter_map(|given| given.value)
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).next_back()
    }

    pub fn strings(&self, names: &str) -> Vec<String> {
        self.values(names).map(str::to_owned).collect()
    }

    /// Returns whether more options may follow, which they may not after `--`.
    fn take_leading(&mut self, spec: &'a str) -> bool {
        while let [word, after @ ..] = self.rest
            && word.len() > 1
            && word.starts_with('-')
        {
            self.rest = after;
            let (name, attached) =
                word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)));
            match (name.len() > 2).then(|| find(spec, name)).flatten() {
                _ if word == "--" => return false,
                Some(entry) => self.push(entry, attached),
                None if word.starts_with("--") => self.push_unlisted(name.into(), attached),
                None => self.take_cluster(spec, word),
            }
        }
        true
    }

    fn take_cluster(&mut self, spec: &'a str, word: &'a str) {
        for (at, letter) in word.char_indices().skip(1).take(32) {
            let name: Cow<'a, str> = match at {
                1 => word[..at + letter.len_utf8()].into(),
                _ => String::from_iter(['-', letter]).into(),
            };
            let attached = Some(&word[at + letter.len_utf8()..]).filter(|value| !value.is_empty());
            match find(spec, &name) {
                Some(entry) if entry.ends_with(['=', '?']) => return self.push(entry, attached),
                Some(entry) => self.push(entry, None),
                None => self.push_unlisted(name, None),
            }
        }
    }

    fn push(&mut self, entry: &'a str, attached: Option<&'a str>) {
        let spellings = entry.trim_end_matches(['=', '?']);
        let wanted =
            entry[spellings.len()..].matches('=').count().saturating_sub(usize::from(attached.is_some()));
        let value = (0..wanted).fold(attached, |_, _| self.rest.split_off_first().map(String::as_str));
        self.given.push(Given {
            spellings: spellings.into(),
            listed: true,
            value,
            position: self.operands.len(),
            words_after: self.rest.len(),
        });
    }

    fn push_unlisted(&mut self, spellings: Cow<'a, str>, value: Option<&'a str>) {
        self.given.push(Given {
            spellings,
            listed: false,
            value,
            position: self.operands.len(),
            words_after: self.rest.len(),
        });
    }
}

/// The entry of `spec` that has the spelling `name`, or the only one that `name` abbreviates.
fn find<'a>(spec: &'a str, name: &str) -> Option<&'a str> {
    if let Some(at) = text::find_word(spec, name, |byte| matches!(byte, b' ' | b'|' | b'=' | b'?')) {
        let start = spec[..at].rfind([' ']).map_or(0, |blank| blank + 1);
        return spec[start..].split_ascii_whitespace().next();
    }
    (spec.starts_with('~') && name.starts_with("--")).then_some(())?;
    let is_longer = |entry: &&str| entry.split('|').any(|long| long.starts_with(name));
    let mut longer = spec.split_ascii_whitespace().filter(is_longer);
    longer.next().filter(|_| longer.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn clusters_abbreviations_and_operands() {
        let arguments = words("-vN4 a --part=x --tim 5 -- -b");
        let options = Options::anywhere("~ -N|--nodes= --partition= --time= --time-min=", &arguments);
        assert_eq!((options.value("--nodes"), options.value("--partition")), (Some("4"), Some("x")));
        assert!(options.has("-v") && !options.has("--time --time-min"));
        assert_eq!(options.operands, ["a", "5", "-b"]);
    }

    #[test]
    fn leading_options_end_at_the_first_operand() {
        let arguments = words("-np 4 -j solver -x");
        let options = Options::leading("-np= -j?", &arguments);
        assert_eq!((options.value("-np"), options.value("-j")), (Some("4"), None));
        assert_eq!(options.rest, ["solver", "-x"]);
    }
}
