//! Finding credentials in text by what stands around them. The text may be shell, code, JSON or a header.

use std::ops::Range;

use super::names::{is_path, is_secret_name, is_token, may_name_secret};
use crate::model::strings;

const QUOTES: [char; 2] = ['"', '\''];
/// What stands between a name and its value, each before any that is a prefix of it.
const JOINTS: [&str; 7] = ["==", "=>", ":=", ":-", "<-", "=", ":"];
const SCHEMES: &str = "Bearer Basic bearer token Token";
/// Commands that take a variable's name and its value as two words.
const SETTERS: &str = "setenv set -x -gx -xg -Ux ENV";
/// Words after which a quoted `NAME=value` is one setting, and not a command line.
const TAKERS: &str = "env export declare -x -e --env --setenv --build-arg --set -H --header -d --data";
/// The two words before a password in SQL.
const SQL: [(&str, &str); 3] = [("identified", "by"), ("with", "password"), ("encrypted", "password")];
/// What opens a string, each before any that is a prefix of it.
const OPENERS: [&str; 6] = ["\"\"\"", "'''", "\\\"", "$'", "\"", "'"];
/// A quote that is not closed within this many bytes opens nothing.
const LONGEST_QUOTED: usize = 4096;

/// Where the credentials in `text` are. Quotes, and variables within a value, are left out.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut spans = private_keys(text);
    let is_netrc = text.contains("machine ") && text.contains("login ");
    let (mut before, mut done) = ("", 0);
    // Where the last setting starts. A header's starts with its name, a word or two before the credential.
    let mut setting = (0, "");
    for span in runs(text, |c| !c.is_whitespace() && !"\"'`;|&()<>{}[],=:@?\\".contains(c)) {
        let (word, after) = (&text[span.clone()], &text[span.end..]);
        if span.start < done {
            continue;
        }
        if !before.eq_ignore_ascii_case("authorization") {
            setting = (span.start, before);
        }
        if is_token(word) {
            spans.push(span);
        } else if let Some(password) = password_in_url(word, after) {
            spans.push(span.end + 1..span.end + 1 + password.len());
        } else if let Some(rest) = value_after(&text[..span.start], before, word, after, is_netrc) {
            let start = text.len() - rest.len();
            let is_shell = matches!(&text[span.end..start], "=" | ":=" | ":-") || word.starts_with('-');
            let pieces =
                enclosed(text, setting, start, is_shell).unwrap_or_else(|| value(text, start, is_shell));
            let first = pieces.first().map_or("", |first| &text[first.clone()]);
            let has_scheme = word.eq_ignore_ascii_case("authorization")
                && rest.split_once(' ').is_some_and(|(scheme, _)| strings::is_among(SCHEMES, scheme));
            if !is_path(first) && !has_scheme {
                done = pieces.last().map_or(done, |last| last.end);
                spans.extend(pieces);
            }
        }
        before = word;
    }
    spans
}

/// The longest stretches of characters that all `fit`.
pub fn runs(text: &str, fits: impl Fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(&fits)?;
        end = text[start..].find(|c| !fits(c)).map_or(text.len(), |length| start + length);
        Some(start..end)
    })
}

/// The password in `//user:password@host`.
fn password_in_url<'t>(word: &str, after: &'t str) -> Option<&'t str> {
    if !word.starts_with("//") {
        return None;
    }
    let rest = after.strip_prefix(':')?;
    let authority = rest.split(|c: char| c.is_whitespace() || "/\"'".contains(c)).next()?;
    let (password, _) = authority.rsplit_once('@')?;
    (!password.is_empty() && !password.starts_with('$')).then_some(password)
}

/// The text from the start of a credential on, if `word` announces one. `before` is the word before it.
fn value_after<'t>(
    earlier: &str,
    before: &str,
    word: &str,
    after: &'t str,
    is_netrc: bool,
) -> Option<&'t str> {
    let next_word = after.strip_prefix([' ', '\t']).map(|rest| rest.trim_start_matches([' ', '\t']));
    let is_scheme = strings::is_among(SCHEMES, word) && before.eq_ignore_ascii_case("authorization");
    // The word may start with the `n` of a `\n`.
    if word == "Bearer" || is_scheme || (is_netrc && matches!(word, "password" | "npassword")) {
        return next_word;
    }
    let is_sql = |&(first, second): &(&str, &str)| {
        before.eq_ignore_ascii_case(first) && word.eq_ignore_ascii_case(second)
    };
    if SQL.iter().any(is_sql) || (word == "PASSWORD" && !earlier.ends_with('$')) {
        let string = next_word.filter(|next| next.starts_with('\''));
        if string.is_some() {
            return string;
        }
    }
    let is_set_to_text = after.strip_prefix('=').is_some_and(|value| {
        !value.trim_start_matches(|c: char| c.is_ascii_digit()).chars().next().is_none_or(ends_word)
    });
    // As in `?key=...` and `login(key=...)`.
    let is_key = word == "key" && (earlier.ends_with(['?', '&']) || before.ends_with("login"));
    let is_loosely_named = is_set_to_text && (is_key || may_name_secret(word));
    if !is_secret_name(word.trim_end_matches('+')) && !is_loosely_named {
        return None;
    }
    let closed = after.trim_start_matches(['"', '\'', '\\', ']']);
    let spaced = closed.trim_start_matches([' ', '\t']);
    let Some(joint) = JOINTS.into_iter().find(|joint| spaced.starts_with(joint)) else {
        let is_option = word.starts_with('-');
        return match closed.strip_prefix(',').map(str::trim_start) {
            // As in `["--token", "..."]` and `putenv("HF_TOKEN", "...")`.
            Some(item) => (item.starts_with(QUOTES) && (is_option || word.contains('_'))).then_some(item),
            None if is_option || strings::is_among(SETTERS, before) => {
                next_word.filter(|next| !next.starts_with("--"))
            }
            None => None,
        };
    };
    let rest = &spaced[joint.len()..];
    let is_expansion = earlier.ends_with("${") || (word.starts_with('$') && spaced.len() == after.len());
    // As in `grep "token=" file`.
    let ends_quoted = closed.len() == after.len()
        && QUOTES.iter().any(|&quote| earlier.ends_with(quote) && rest.starts_with(quote))
        && rest[1..].chars().next().is_none_or(ends_word);
    if (is_expansion && joint == ":") || ends_quoted {
        return None;
    }
    // In the shell, `TOKEN= command` sets nothing.
    Some(if joint == "=" && spaced.len() == after.len() {
        rest
    } else {
        rest.trim_start_matches([' ', '\t'])
    })
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || ";|&()<>`".contains(c)
}

/// The value at `start`, if quotes or braces enclose it together with its name, as in `env 'TOKEN=a (b'`.
/// `setting` is where that name starts, and the word before it.
fn enclosed(text: &str, setting: (usize, &str), start: usize, is_shell: bool) -> Option<Vec<Range<usize>>> {
    let (earlier, rest) = (&text[..setting.0], &text[start..]);
    let (_, closer) = [("${", "}"), ("\\\"", "\\\""), ("\"", "\""), ("'", "'")]
        .into_iter()
        .find(|(opener, _)| earlier.ends_with(opener))?;
    if text[setting.0..start].contains(QUOTES) || OPENERS.iter().any(|opener| rest.starts_with(opener)) {
        return None;
    }
    let length = quoted_length(rest, closer, closer != "'").filter(|&length| length > 0)?;
    let is_one_setting = closer == "}"
        || strings::is_among(TAKERS, setting.1)
        || !rest[..length].contains(char::is_whitespace);
    // The word may go on behind the quote.
    let (span, end) = (start..start + length, start + length + closer.len());
    let goes_on =
        closer != "}" && text[end..].starts_with(|c: char| c.is_alphanumeric() || "'\"\\".contains(c));
    (is_one_setting && (!goes_on || rest[..length].contains(ends_word)))
        .then(|| literal_pieces(text, span, is_shell && closer != "'"))
}

/// The literal pieces of the shell word or string that starts at `start`.
pub fn value(text: &str, start: usize, is_shell: bool) -> Vec<Range<usize>> {
    // As in Python's `r"..."`.
    let prefix = text[start..].bytes().take(2).take_while(|byte| b"rbfuRBFU".contains(byte)).count();
    let start = start + if text[start + prefix..].starts_with(QUOTES) { prefix } else { 0 };
    let (mut pieces, mut at) = (Vec::new(), start);
    loop {
        let rest = &text[at..];
        let is_closed = |opener: &str| opener.len() < 3 || quoted_length(&rest[3..], opener, true).is_some();
        let opener = OPENERS.into_iter().find(|opener| rest.starts_with(opener) && is_closed(opener));
        if let Some(opener) = opener {
            let (inside, closer) = (&rest[opener.len()..], opener.trim_start_matches('$'));
            // A later quote with nothing behind it closes a string that the whole assignment stands in.
            let length = quoted_length(inside, closer, opener != "'");
            let is_outer = at > start
                && inside.chars().next().is_none_or(|c| ends_word(c) || ",]}".contains(c))
                && (length.is_none() || is_open(&text[..start], closer));
            if is_outer {
                return pieces;
            }
            at += opener.len();
            if let Some(length) = length {
                match closer {
                    "'" => pieces.extend((length > 0).then_some(at..at + length)),
                    _ => pieces.extend(literal_pieces(text, at..at + length, is_shell && closer.len() < 3)),
                }
                at += length + closer.len();
            }
            continue;
        }
        let length = bare_length(rest);
        let is_call = rest[length..].starts_with('(') && !rest[..length].ends_with('$');
        let bare = rest[..length].trim_end_matches([',', '}', ']']);
        if bare.is_empty() || (is_call && at == start && bare.starts_with(char::is_alphabetic)) {
            return pieces;
        }
        pieces.extend(around_expansions(text, at..at + bare.len()));
        if bare.len() < length || bare.starts_with(',') {
            return pieces;
        }
        at += length;
    }
}

/// Whether `quote` has opened a string on the last line of `earlier`, and not closed it.
fn is_open(earlier: &str, quote: &str) -> bool {
    let near = &earlier[earlier.ceil_char_boundary(earlier.len().saturating_sub(LONGEST_QUOTED))..];
    let line = near.rsplit('\n').next().unwrap_or(near);
    line.match_indices(quote).filter(|(at, _)| !line[..*at].ends_with('\\')).count() % 2 == 1
}

/// The secret parts of a string. Outside the shell's own syntax a `$` may be one of its characters, so
/// there only a string of nothing but variables is left alone.
pub fn literal_pieces(text: &str, span: Range<usize>, is_shell: bool) -> Vec<Range<usize>> {
    let pieces = around_expansions(text, span.clone());
    let is_no_name = |name: &str| {
        name.contains(char::is_uppercase) && name.contains(char::is_lowercase) && !is_secret_name(name)
    };
    let has_odd_name =
        || text[span.clone()].split('$').any(|name| strings::is_name(name) && is_no_name(name));
    if !is_shell && (!pieces.is_empty() || has_odd_name()) { vec![span] } else { pieces }
}

pub fn quoted_length(inside: &str, closer: &str, has_escapes: bool) -> Option<usize> {
    let mut chars = inside.char_indices().take(LONGEST_QUOTED);
    loop {
        match chars.next()? {
            (at, _) if inside[at..].starts_with(closer) => return Some(at),
            (_, '\n') if closer.len() < 3 => return None,
            (_, '\\') if has_escapes => drop(chars.next()),
            _ => {}
        }
    }
}

fn bare_length(rest: &str) -> usize {
    let mut chars = rest.char_indices();
    while let Some((at, c)) = chars.next() {
        let starts_quote =
            QUOTES.contains(&c) || rest[at..].starts_with("\\\"") || rest[at..].starts_with("$'");
        if starts_quote || ends_word(c) {
            return at;
        }
        if c == '\\' {
            chars.next();
        }
    }
    rest.len()
}

/// The parts of `span` outside its variables, up to any code that it runs.
fn around_expansions(text: &str, span: Range<usize>) -> Vec<Range<usize>> {
    let (mut pieces, mut start) = (Vec::new(), span.start);
    for (offset, sign) in text[span.clone()].match_indices(['$', '`']) {
        let at = span.start + offset;
        if at < start || text[..at].ends_with('\\') {
            continue;
        }
        let after = &text[at + 1..span.end];
        let length = match after.strip_prefix('{') {
            _ if sign == "`" || text[at + 1..].starts_with('(') => after.len(),
            Some(inside) if inside[strings::name_length(inside)..].starts_with(":-") => {
                strings::name_length(inside) + 3
            }
            Some(inside) => inside.find('}').map_or(after.len(), |close| close + 2),
            None if after.starts_with(|c: char| c.is_ascii_digit()) => 1,
            None if strings::name_length(after) == 0 => continue,
            None => strings::name_length(after),
        };
        pieces.push(start..at);
        start = at + 1 + length;
    }
    pieces.push(start..span.end);
    pieces.retain(|piece| !piece.is_empty() && &text[piece.clone()] != "}");
    pieces
}

/// The base64 between a private key's first line and its last, however it is indented, quoted or escaped.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    /// Shorter runs are the words of a header, or of the commands that print the key.
    const SHORTEST: usize = 16;
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let (mut spans, mut done) = (Vec::new(), 0);
    for (at, _) in text.match_indices("-----BEGIN ") {
        if at < done {
            continue;
        }
        let Some((kind, rest)) = text[at + 5..].split_once("-----") else { continue };
        if !kind.contains("PRIVATE KEY") {
            continue;
        }
        let (start, end) = (text.len() - rest.len(), rest.find("-----END"));
        let body = &rest[..end.unwrap_or(rest.len())];
        let unescaped =
            |run: Range<usize>| run.start + usize::from(body[..run.start].ends_with('\\'))..run.end;
        let found: Vec<_> = runs(body, is_base64).map(unescaped).filter(|run| !run.is_empty()).collect();
        let last = if end.is_some() { found.last().cloned() } else { None };
        let secret = found.into_iter().filter(|run| run.len() >= SHORTEST || Some(run) == last.as_ref());
        spans.extend(secret.map(|run| start + run.start..start + run.end));
        done = start + body.len();
    }
    spans
}
