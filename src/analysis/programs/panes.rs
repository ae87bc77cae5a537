//! Where the keys go that are typed into a multiplexer's pane: to another host after `ssh`, or to a job after `srun --pty`.
//!
//! A pane outlasts the call that opens it, so this is noted for later calls too.

use super::{Invocation, Output};
use crate::analysis::engine::{Process, Scoped};
use crate::model::effect::Place;
use crate::model::{json, strings, text};
use crate::records::notes;

/// Logins within logins that are remembered.
const DEEPEST: usize = 8;

/// Starts `pane` afresh with what `body` runs.
pub(super) fn open(
    call: &mut Invocation<'_, '_>,
    pane: &str,
    body: impl FnOnce(&mut Invocation<'_, '_>) -> Output,
) -> Output {
    call.analysis.prompt = None;
    let output = body(call);
    let places = Vec::from_iter(entered(call));
    keep(call, pane, places);
    output
}

/// Runs a `line` that is typed into `pane`. `body` is given the pane's process, if that is on another host.
pub(super) fn enter(
    call: &mut Invocation<'_, '_>,
    pane: &str,
    line: &str,
    body: impl FnOnce(&mut Invocation<'_, '_>, Option<Process>),
) {
    let mut places = places(call, pane);
    call.analysis.prompt = None;
    match places.last().cloned() {
        Some(_) if strings::is_among("exit logout", line.trim()) => drop(places.pop()),
        Some(place) => {
            let is_elsewhere = place.host != call.analysis.frame.place.host;
            call.in_place(place, |call, login| body(call, is_elsewhere.then_some(login)));
        }
        None => body(call, None),
    }
    places.extend(entered(call).filter(|place| places.last() != Some(place)));
    places.truncate(DEEPEST);
    keep(call, pane, places);
}

/// Notes that a shell is left waiting for keys in an interactive job.
pub(super) fn prompt_in_job(call: &mut Invocation<'_, '_>) {
    call.analysis.prompt = Some(Place { job: true, ..Place::clone(&call.analysis.frame.place) }.into());
}

/// Notes that a shell or a multiplexer takes over the terminal, so that later keys go to it.
pub(super) fn attach(call: &mut Invocation<'_, '_>) {
    call.analysis.prompt = Some(call.analysis.frame.place.clone());
}

/// Where the code that has just run leaves a prompt, unless that is where the pane is anyway.
fn entered(call: &mut Invocation<'_, '_>) -> Option<Place> {
    let place = call.analysis.prompt.take().filter(|place| *place != call.analysis.frame.place)?;
    // What is typed there is no command of ssh's, so no far side sees it.
    Some(Place { is_by_plain_ssh: false, ..Place::clone(&place) })
}

fn subject(call: &Invocation<'_, '_>, pane: &str) -> String {
    let host =
        call.analysis.frame.place.host.clone().unwrap_or_else(|| call.analysis.setting.machine.host_name());
    let session = [":0.0", ":0", ":", " 0"].iter().find_map(|first| pane.strip_suffix(first));
    format!("{} on {host}", session.unwrap_or(pane))
}

fn places(call: &Invocation<'_, '_>, pane: &str) -> Vec<Place> {
    let subject = subject(call, pane);
    let noted = call
        .analysis
        .report
        .notes
        .get(&subject)
        .cloned()
        .or_else(|| notes::read(&subject, call.analysis.setting.machine));
    noted.and_then(|noted| serde_json::from_str(&noted).ok()).unwrap_or_default()
}

fn keep(call: &mut Invocation<'_, '_>, pane: &str, now: Vec<Place>) {
    if text::is_known(pane) && now != places(call, pane) {
        let subject = subject(call, pane);
        call.analysis.report.notes.insert(subject, json::line(&now).unwrap_or_default());
    }
}
