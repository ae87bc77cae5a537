//! How each language is written. Its calls are the rows of its file in `catalogue/snippets/`.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Does {
    /// Runs one text in a shell, or several as a program's words.
    Shell,
    Program,
    Read,
    Write,
    /// Writes its first argument to the file that its second names.
    Save,
    /// Reads, writes or runs, as its mode says.
    Open,
    /// Removes files, or trees if it is told to recurse.
    Remove,
    /// The same for what its patterns match.
    RemoveMatches,
    RemoveTree,
    Move,
    /// Copies a file, or a tree if it is told to recurse.
    CopyFile,
    CopyTree,
    /// Lists a directory, and walks it if it is told to recurse.
    List,
    Walk,
    Glob,
    ChangeDirectory,
    /// Starts as many workers as one of these keywords says. With `_`, the number needs no keyword.
    Workers(&'static str),
}

include!(concat!(env!("OUT_DIR"), "/snippets.rs"));

pub struct Language {
    pub(super) comment: &'static str,
    /// The quotes inside which variables are expanded.
    pub(super) expanding_quotes: &'static str,
    /// Whether backquotes hold a command, and not text.
    pub(super) backquotes_run: bool,
    /// Whether `/.../` can be a regular expression.
    pub(super) has_patterns: bool,
    /// Prefixes that make the next character a quote: for commands, and for other text.
    pub(super) quoting: [&'static str; 2],
    /// Code that holds none of these starts no process, whatever its methods are called.
    pub(super) starts_processes_with: &'static [&'static str],
    /// Whether `'` after a value transposes it, and starts no text.
    pub(super) transposes: bool,
    pub(super) calls: &'static [(&'static str, Does)],
}

const PLAIN: Language = Language {
    comment: "#",
    expanding_quotes: "",
    backquotes_run: false,
    has_patterns: false,
    quoting: ["", ""],
    starts_processes_with: &[""],
    transposes: false,
    calls: &[],
};

pub const JAVASCRIPT: Language = Language {
    comment: "//",
    expanding_quotes: "`",
    has_patterns: true,
    starts_processes_with: &["child_process", "Sync", "spawn", "shelljs"],
    calls: JAVASCRIPT_CALLS,
    ..PLAIN
};
pub const PERL: Language = Language {
    expanding_quotes: "\"`",
    backquotes_run: true,
    has_patterns: true,
    quoting: ["qx", "q qq qr m s tr y"],
    calls: PERL_CALLS,
    ..PLAIN
};
pub const RUBY: Language = Language {
    expanding_quotes: "\"`",
    backquotes_run: true,
    has_patterns: true,
    quoting: ["%x", "%q %Q %r"],
    calls: RUBY_CALLS,
    ..PLAIN
};
pub const R: Language = Language { calls: R_CALLS, ..PLAIN };
pub const JULIA: Language = Language {
    expanding_quotes: "\"`",
    backquotes_run: true,
    starts_processes_with: &["run", "read", "success", "open", "eachline"],
    calls: JULIA_CALLS,
    transposes: true,
    ..PLAIN
};
pub const MATLAB: Language = Language { comment: "%", transposes: true, calls: MATLAB_CALLS, ..PLAIN };
pub(super) const AWK: Language = Language { has_patterns: true, calls: &[("system", Does::Shell)], ..PLAIN };
