//! A survey's result, for people and for programs. Neither form can be taken for more than it is.

use std::io::{self, IsTerminal, Write};

use indicatif::{HumanBytes, HumanCount};
use serde_json::json;

use super::quotas::Quota;
use super::walk::{Omitted, Walk};
use crate::commands::style::{BOLD, DIM};
use crate::host::clock::{self, SECOND};
use crate::model::{json, strings, text};

const MOST_CHILDREN: usize = 30;
const MOST_MATCHES: usize = 200;
const BAR: u64 = 24;

/// The lists are written as they are made, since they may have a million rows.
pub fn as_json(walk: &Walk, quotas: &[Quota], out: &mut dyn Write) -> io::Result<()> {
    let head = json::line(&json!({
        "directory": text::show(&walk.question.directory),
        "complete": walk.is_complete(),
        "began": clock::show(walk.began * SECOND),
        "entries": walk.entries,
        "bytes": walk.total.bytes,
        "files": walk.total.files,
        "omitted": walk.omitted,
        "quotas": quotas,
    }))?;
    write!(out, "{},\"children\":[", head.trim_end().strip_suffix('}').unwrap_or_default())?;
    for (at, (name, size)) in walk.children().enumerate() {
        let child = json!({ "name": text::show(name), "bytes": size.bytes, "files": size.files });
        write!(out, "{}{}", if at == 0 { "" } else { "," }, json::line(&child)?)?;
    }
    write!(out, "],\"matches\":[")?;
    for (at, path) in walk.matches().enumerate() {
        write!(out, "{}{}", if at == 0 { "" } else { "," }, json::line(&text::show(&path))?)?;
    }
    writeln!(out, "]}}")
}

pub fn quotas(quotas: &[Quota], out: &mut dyn Write) -> io::Result<()> {
    for Quota { source, lines } in quotas {
        writeln!(out, "{BOLD}Quota, from {source}:{BOLD:#}\n{}\n", lines.join("\n"))?;
    }
    out.flush()
}

/// `way_on` says how a partial survey goes on.
pub fn as_text(walk: &Walk, way_on: &str, out: &mut dyn Write) -> io::Result<()> {
    let (directory, total) = (strings::printable(&walk.question.directory), walk.total);
    let (state, at_least) = if walk.is_complete() { ("Survey", "") } else { ("PARTIAL survey", "at least ") };
    writeln!(
        out,
        "{BOLD}{state} of {directory}:{BOLD:#} {at_least}{} in {}.",
        HumanBytes(total.bytes),
        files(total.files)
    )?;
    if walk.question.name.is_some() || walk.question.older_than.is_some() {
        let count = walk.matches().count();
        writeln!(out, "Matches: {at_least}{}.", HumanCount(count as u64))?;
        walk.matches()
            .take(MOST_MATCHES)
            .try_for_each(|path| writeln!(out, "{}", strings::printable(&path)))?;
        more(count, MOST_MATCHES, out)?;
    } else {
        let sign = if walk.is_complete() { "" } else { ">= " };
        let children = walk.children().take(MOST_CHILDREN).map(|(name, size)| (format!("{name}/"), size));
        let loose = Some(walk.loose())
            .filter(|size| size.files > 0)
            .map(|size| ("(in no subdirectory)".to_owned(), size));
        for (name, size) in children.chain(loose) {
            let filled = (u128::from(size.bytes) * u128::from(BAR) / u128::from(total.bytes.max(1))) as usize;
            let bar = if io::stdout().is_terminal() {
                format!("{:<1$}  ", "█".repeat(filled), BAR as usize)
            } else {
                String::new()
            };
            let bytes = format!("{sign}{}", HumanBytes(size.bytes));
            writeln!(
                out,
                "{bytes:>14}  {:>16}  {DIM}{bar}{DIM:#}{}",
                files(size.files),
                strings::printable(&name)
            )?;
        }
        more(walk.children().count(), MOST_CHILDREN, out)?;
    }
    let Omitted { unreadable, other_mounts, withheld } = walk.omitted;
    let omitted = [
        (unreadable, "that cannot be read"),
        (other_mounts, "on another mount"),
        (withheld, "that the policy forbids to read"),
    ];
    for (count, what) in omitted.into_iter().filter(|(count, _)| *count > 0) {
        writeln!(out, "Not looked into: {count} {what}.")?;
    }
    if walk.began + 60 < clock::now() / SECOND {
        writeln!(
            out,
            "It began at {}, and what has changed since may not show.",
            clock::show(walk.began * SECOND)
        )?;
    }
    if !walk.is_complete() {
        let (seen, waiting) = (HumanCount(walk.entries), HumanCount(walk.waiting() as u64));
        writeln!(
            out,
            "{BOLD}This is partial:{BOLD:#} entries seen, {seen}; directories still to list, {waiting} or more. {way_on}"
        )?;
    }
    Ok(())
}

fn files(count: u64) -> String {
    format!("{} file{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

fn more(count: usize, shown: usize, out: &mut dyn Write) -> io::Result<()> {
    if count > shown { writeln!(out, "And {} more, which --json lists.", count - shown) } else { Ok(()) }
}
