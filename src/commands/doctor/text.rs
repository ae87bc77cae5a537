//! The report for a terminal.

use std::io::{self, Write};

use super::elsewhere::{FAR_SIDE, FarSide};
use super::{Note, Report};
use crate::commands::style::{BOLD, DIM, of};
use crate::model::strings;
use crate::model::verdict::Verdict;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (style, state) = if report.live {
        (of(Verdict::Pass), "is live")
    } else if report.problems.iter().all(|problem| problem.id == FAR_SIDE.0) {
        (of(Verdict::Deny), "works on this machine, but is NOT live on every cluster")
    } else {
        (of(Verdict::Deny), "is NOT live")
    };
    writeln!(out, "{style}The hook {state}.{style:#}")?;
    for hook in &report.hooks {
        let state =
            hook.off.as_ref().map_or("blocked a test call".to_owned(), |reason| format!("off: {reason}"));
        writeln!(
            out,
            "  {}, {}: {state}\n    {DIM}{}{DIM:#}",
            hook.client.title(),
            hook.origin,
            hook.command
        )?;
    }
    match (&report.gate.off, &report.gate.programs[..]) {
        (Some(_), _) => writeln!(out, "The gate is off.")?,
        (None, []) => writeln!(out, "The gate is live, and finds no scheduler on this machine.")?,
        (None, programs) => writeln!(out, "The gate is live for {}.", programs.join(", "))?,
    }
    for cluster in &report.clusters {
        let state = match cluster.far_side {
            FarSide::Absent => "was not installed, so scripts there are not checked",
            FarSide::Untried => "was not tried. `stanchion doctor --remote` logs in and tries it",
            FarSide::Live => "is live: a test command met the gate there",
            FarSide::Broken => "is NOT live",
        };
        writeln!(out, "The far side on {} {state}.", strings::printable(&cluster.destination))?;
    }
    write_problems(report, out)?;
    write_notes("Risks", &report.risks, out)?;
    writeln!(out, "\n{BOLD}Settings, highest precedence first{BOLD:#}")?;
    for layer in &report.layers {
        let state = match &layer.ignored {
            Some(reason) => format!(": ignored, {reason}"),
            None if layer.allow + layer.deny + layer.ask == 0 => String::new(),
            None => format!(": {} allow, {} deny, {} ask", layer.allow, layer.deny, layer.ask),
        };
        writeln!(out, "  {:<8} {}{state}", layer.scope, layer.file)?;
    }
    let sandbox = if report.sandbox { "on" } else { "off" };
    writeln!(out, "  Permission mode: {}. Sandbox: {sandbox}.", report.permission_mode)?;
    let policies =
        if report.policies.is_empty() { "the built-in packs alone" } else { &report.policies.join(", ") };
    writeln!(out, "  Policy: {policies}.")?;
    report.built_in.iter().try_for_each(|line| writeln!(out, "  Built-in pack {line}."))?;
    write_notes("Drift", &report.drift, out)?;
    let verdict = if report.drift.is_empty() { "No drift. " } else { "" };
    writeln!(out, "\n{verdict}Fingerprint: {}", report.fingerprint)
}

pub fn write_problems(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_notes("Problems", &report.problems, out)
}

/// Notes of one kind share their consequence and fix.
pub fn write_notes(title: &str, notes: &[Note], out: &mut dyn Write) -> io::Result<()> {
    if !notes.is_empty() {
        writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
    }
    for alike in notes.chunk_by(|a, b| a.consequence == b.consequence) {
        for note in alike {
            let file = note.file.as_ref().map(|file| format!("  ({file})")).unwrap_or_default();
            let allowed = if note.allowed { ", allowed by the baseline" } else { "" };
            writeln!(out, "  [{}] {}{allowed}{DIM}{file}{DIM:#}", note.id, note.subject)?;
        }
        if let Some(Note { consequence, fix, .. }) = alike.iter().find(|note| !note.allowed) {
            writeln!(out, "    {consequence}\n    fix: {fix}")?;
        }
    }
    Ok(())
}
