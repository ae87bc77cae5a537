//! A rough split of any text into commands and words.
//!
//! Masking cannot use the shell's parser: its text may be cut short, be another language, or be a line of a message.

use std::ops::Range;

use super::shapes::quoted_length;

const QUOTES: [char; 2] = ['"', '\''];
const SEPARATORS: &str = ";&|\n()`";

#[derive(Clone, Copy)]
pub struct Word<'t> {
    /// Where it starts, at its opening quote if it has one.
    pub start: usize,
    /// Where `text` starts.
    pub inside: usize,
    /// Without the quotes around it.
    pub text: &'t str,
}

#[derive(Default)]
pub struct Command<'t> {
    pub words: Vec<Word<'t>>,
    /// Each operator, such as `>>` or `<<<`, with the word after it.
    pub redirections: Vec<(&'t str, Word<'t>)>,
    /// Whether it reads what the command before it prints.
    pub is_piped: bool,
}

impl Word<'_> {
    pub fn span(&self) -> Range<usize> {
        self.inside..self.inside + self.text.len()
    }
}

pub fn split(text: &str) -> Vec<Command<'_>> {
    let (mut commands, mut command) = (Vec::new(), Command::default());
    let (mut at, mut operator) = (0, None);
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        at += if rest.starts_with("\\\n") {
            2
        } else if SEPARATORS.contains(c) {
            let length = if rest.starts_with("||") { 2 } else { 1 };
            if !command.words.is_empty() {
                commands.push(std::mem::take(&mut command));
            }
            command.is_piped |= c == '|' && length == 1;
            length
        } else if c.is_ascii_digit() && rest[1..].starts_with('>') {
            1
        } else if c == '<' || c == '>' {
            let length = rest.find(|c| !"<>&".contains(c)).unwrap_or(rest.len());
            operator = Some(&rest[..length]);
            length
        } else if let Some(raw) = word_at(rest) {
            let opened = raw.trim_start_matches(['"', '\'', '\\']);
            let inside = at + raw.len() - opened.len();
            let word = Word { start: at, inside, text: opened.trim_end_matches(['"', '\'', '\\']) };
            match operator.take() {
                Some(operator) => command.redirections.push((operator, word)),
                None => command.words.push(word),
            }
            raw.len()
        } else {
            c.len_utf8()
        };
    }
    commands.push(command);
    commands
}

/// The word that `rest` starts with. The brackets and commas of a list belong to none, and nor does a stray quote.
fn word_at(rest: &str) -> Option<&str> {
    let mut end = 0;
    while let Some(c) = rest[end..].chars().next() {
        let after = &rest[end + c.len_utf8()..];
        let is_of_list = "[],".contains(c) && (end == 0 || rest[..end].ends_with(QUOTES));
        if c.is_whitespace() || SEPARATORS.contains(c) || "<>".contains(c) || is_of_list {
            break;
        }
        end += match c {
            '\\' => 1 + after.chars().next().map_or(0, char::len_utf8),
            '"' | '\'' => match quoted_length(after, &rest[end..=end], c == '"') {
                Some(length) => length + 2,
                None => break,
            },
            _ => c.len_utf8(),
        };
    }
    (end > 0).then(|| &rest[..end])
}
