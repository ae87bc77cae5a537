//! Telling credentials from other text, so that no message, log or report repeats one.

const MASK: &str = "***";
const SECRET_NAMES: [&str; 10] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "api_key",
    "api-key",
    "credential",
    "authorization",
];
const TOKEN_PREFIXES: [&str; 13] = [
    "sk-",
    "sk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "hf_",
    "xox",
    "AKIA",
    "AIza",
    "eyJ",
];

/// Whether a variable or option called `name` holds a credential. A path to one is not one.
pub fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let named = SECRET_NAMES.iter().any(|word| name.ends_with(word) || name.contains(&format!("{word}_")))
        || ["_key", "-key", "_pass", "_pwd", "sshpass", "cookie"].iter().any(|ending| name.ends_with(ending));
    is_token(value)
        || (named
            && !value.is_empty()
            && !value.starts_with(['/', '~', '$', '`'])
            && !value.starts_with("./"))
}

fn is_token(word: &str) -> bool {
    let random = word.len() >= 20 && word.bytes().any(|b| b.is_ascii_digit() || b.is_ascii_uppercase());
    random && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

/// One line of at most `width` characters that is safe to show: no marks, secrets or escape sequences.
pub fn shown(text: &str, width: usize) -> String {
    // Far enough past the cut that no secret is cut short of being recognised.
    let start = text.char_indices().nth(width * 4 + 1024).map_or(text, |(end, _)| &text[..end]);
    crate::text::excerpt(&mask(&crate::text::show(start)), width)
}

/// `text` with each credential in it masked. Quotes and operators stay, so a command still parses.
pub fn mask(text: &str) -> String {
    let is_boundary = |c: char| c.is_whitespace() || "\"'`;|&()<>{}[],=:@?\\".contains(c);
    let text = without_private_keys(text);
    // Elsewhere `-u a:b` is a host and a path, or a user and a group.
    let fetches = text.contains("curl");
    let mut masked = String::with_capacity(text.len());
    let (mut rest, mut earlier) = (text.as_str(), [("", ""); 2]);
    while !rest.is_empty() {
        let word = &rest[..rest.find(is_boundary).unwrap_or(rest.len())];
        let [(before, first_gap), (name, gap)] = earlier;
        let joint = gap.trim_matches([' ', '"', '\'', '\\', ']']);
        let follows = |names: &str| joint.is_empty() && crate::text::is_among(names, name);
        let assigned = matches!(joint, "=" | ":") || (joint.is_empty() && name.starts_with("--"));
        let scheme = crate::text::is_among("Bearer Basic bearer token Token", word);
        let secret = is_token(word)
            || (assigned && !scheme && is_secret(name, word))
            || (joint.is_empty() && (name == "Bearer" || before.eq_ignore_ascii_case("authorization")))
            || (gap == ":" && name.starts_with("//") && rest[word.len()..].starts_with('@'))
            || (gap == ":"
                && first_gap.trim_end_matches(['"', '\'']) == " "
                && matches!(before, "-u" | "--user")
                && fetches)
            || (before == "sshpass" && follows("-p"));
        let length = if secret && !word.is_empty() && !word.starts_with('$') {
            masked += MASK;
            secret_length(rest, gap.chars().next_back().filter(|_| assigned), word.len())
        } else {
            masked += word;
            word.len()
        };
        let after = &rest[length..];
        let next_gap = &after[..after.find(|c| !is_boundary(c)).unwrap_or(after.len())];
        masked += next_gap;
        (rest, earlier) = (&after[next_gap.len()..], [(name, gap), (word, next_gap)]);
    }
    masked
}

/// A secret that starts right after a quote runs to the closing one, unless code could hide in it.
fn secret_length(rest: &str, opener: Option<char>, word: usize) -> usize {
    let quote = opener.filter(|c| matches!(c, '"' | '\''));
    let end = |c: char| quote.map_or(c.is_whitespace() || "\"';|&()<>,@}".contains(c), |quote| c == quote);
    let length =
        rest.char_indices().take(512).find(|&(_, c)| end(c) || "\n`\\$".contains(c)).map(|(at, _)| at);
    length.unwrap_or(if rest.len() < 512 { rest.len() } else { word }).max(word)
}

fn without_private_keys(text: &str) -> String {
    let mut inside = false;
    let lines = text.split_inclusive('\n').map(|line| {
        let is_body =
            inside && line.trim_end().bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=".contains(&b));
        inside = is_body || (line.contains("-----BEGIN") && line.contains("PRIVATE KEY"));
        if is_body { "***\n" } else { line }
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked() {
        let cases = [
            ("export HF_TOKEN=abc123; ls", "export HF_TOKEN=***; ls"),
            ("PGPASSWORD='two words' psql", "PGPASSWORD='***' psql"),
            ("curl -H 'Authorization: Bearer abc.def' x", "curl -H 'Authorization: Bearer ***' x"),
            ("git clone https://me:hunter2@host/r", "git clone https://me:***@host/r"),
            ("curl -u me:hunter2 x", "curl -u me:*** x"),
            ("tool --api-key abc --out d", "tool --api-key *** --out d"),
            (r#"{"password": "a b"}"#, r#"{"password": "***"}"#),
            ("echo ghp_0123456789abcdefghij | gh auth login", "echo *** | gh auth login"),
            ("sshpass -p hunter2 ssh h", "sshpass -p *** ssh h"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END",
                "-----BEGIN RSA PRIVATE KEY-----\n***\n-----END",
            ),
        ];
        for (text, masked) in cases {
            assert_eq!(mask(text), masked);
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        for text in [
            "TOKEN=$(cat f) run --max-tokens 5",
            "SSH_KEY=~/.ssh/id x",
            "ssh -p 22 me@h:22",
            "rsync -u login1:/scratch .",
            "grep token src",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
