//! Redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Dialect, Parser, Result};
use crate::analysis::shell::syntax::{Part, Redirect, Source, Word, name_length};

/// A here-document whose body starts after the current line.
pub struct PendingDocument {
    /// Where its delimiter was given.
    pub at: usize,
    delimiter: String,
    quoted: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

const OPERATORS: [&str; 12] = ["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
/// Bash allocates `{name}>file` from here up.
const FIRST_NAMED_DESCRIPTOR: u32 = 10;

/// The length of the `2` or `{name}` that `text` starts with.
pub fn descriptor_length(text: &str) -> usize {
    match text.strip_prefix('{').map(|inside| name_length(inside) + 1) {
        Some(close) if close > 1 && text[close..].starts_with('}') => close + 1,
        _ => text.bytes().take_while(u8::is_ascii_digit).count(),
    }
}

impl Parser<'_> {
    pub(super) fn redirect(&mut self) -> Result<Option<Redirect>> {
        let (rest, prefix) = (self.rest(), descriptor_length(self.rest()));
        let (number, after) = rest.split_at(prefix);
        let operator = match after.as_bytes() {
            [b'<' | b'>', b'(', ..] => None,
            // csh has no numbered streams.
            _ if prefix > 0 && self.dialect == Dialect::Csh => None,
            [b'&', ..] if prefix > 0 => None,
            [b'<' | b'>' | b'&', ..] => OPERATORS.into_iter().find(|operator| after.starts_with(operator)),
            _ => None,
        };
        let Some(mut operator) = operator else { return Ok(None) };
        self.at += prefix + operator.len();
        if self.dialect == Dialect::Csh && operator.starts_with('>') {
            // `>&` and `>>&` send both streams to a file.
            self.eat("&");
            operator = operator.trim_end_matches('&');
        }
        if self.dialect != Dialect::Bash && operator.ends_with('>') {
            self.eat("!");
        }
        let descriptor = match number {
            "" => u32::from(!operator.starts_with('<')),
            _ => number.parse().unwrap_or(FIRST_NAMED_DESCRIPTOR),
        };
        self.skip_blanks();
        let start = self.at;
        let word = self.required_word()?;
        let source = match operator {
            "<<" | "<<-" => {
                let typed = &self.source[start..self.at];
                let quoted = typed.contains(['\'', '"', '\\']);
                let delimiter = quoted.then(|| shlex::split(typed)?.pop()).flatten();
                let delimiter = delimiter.unwrap_or_else(|| typed.to_owned());
                let (body, strips_tabs) = (Rc::default(), operator == "<<-");
                self.pending.push(PendingDocument {
                    at: start,
                    delimiter,
                    quoted,
                    strips_tabs,
                    body: Rc::clone(&body),
                });
                Source::HereDocument(body)
            }
            "<<<" => Source::HereString(word),
            "<" => Source::Read(word),
            "<&" | ">&" => Source::Duplicate(word),
            ">>" | "&>>" | "<>" => Source::Append(word),
            _ => Source::Write(word),
        };
        Ok(Some(Redirect { descriptor, source }))
    }

    pub(super) fn here_documents(&mut self) -> Result<()> {
        for document in std::mem::take(&mut self.pending) {
            let text = self.document_text(&document);
            let body = if document.quoted { vec![Part::Quoted(text)] } else { self.document(&text)? };
            document.body.get_or_init(|| body);
        }
        Ok(())
    }

    /// Reads up to the delimiter, or to the end of the source as bash does.
    fn document_text(&mut self, document: &PendingDocument) -> String {
        let mut text = String::new();
        let mut continued = false;
        for whole in self.rest().split_inclusive('\n') {
            let line = if document.strips_tabs { whole.trim_start_matches('\t') } else { whole };
            // csh wants the delimiter with its quotes.
            let compared = match self.dialect {
                Dialect::Csh if document.quoted => &line.replace(['\'', '"', '\\'], ""),
                _ => line,
            };
            match compared.strip_prefix(&document.delimiter) {
                _ if continued => {}
                Some("" | "\n") => {
                    self.at += whole.len();
                    break;
                }
                Some(after) if self.substitutions > 0 && after.starts_with(')') => {
                    self.at += whole.len() - after.len();
                    break;
                }
                _ => {}
            }
            let backslashes = line.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
            continued = !document.quoted && backslashes % 2 == 1;
            text.push_str(line);
            self.at += whole.len();
        }
        text
    }
}
