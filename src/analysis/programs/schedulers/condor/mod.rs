//! HTCondor's `condor_submit`, `condor_submit_dag` and `condor_qedit`.
//!
//! One call is one submission, however many jobs it queues. The jobs count as the tasks of an array, and each
//! amount is the largest that any of them asks for.

mod dag;
mod description;
mod expression;
mod jobs;
mod macros;
mod queue;

use std::rc::Rc;

pub use dag::submit_dag;

use super::job_id;
use crate::analysis::programs::{Invocation, Options, Output};
use crate::model::effect::Change;
use crate::model::text::{self, PartlyKnown};
use description::Description;
use jobs::Jobs;
use macros::Macros;

/// The tools take an option with one dash or two, in any case, and with anything after a colon.
pub(super) fn respelt(words: &[String]) -> Vec<String> {
    let respell = |word: &String| match word.trim_start_matches('-').split(':').next() {
        Some(name) if word.starts_with('-') && name.starts_with(char::is_alphabetic) => {
            format!("--{}", name.to_ascii_lowercase())
        }
        _ => word.clone(),
    };
    words.iter().map(respell).collect()
}

pub fn submit(call: &mut Invocation<'_, '_>) -> Output {
    let words = respelt(call.arguments);
    let options = Options::anywhere(call.row, &words);
    options.values("--dry-run --dump").for_each(|file| call.write(file, Change::unknown()));
    if options.has("--dry-run --dump --help --version --capabilities") {
        return None;
    }
    let origin = Rc::from("the command line");
    let (assignments, files): (Vec<_>, Vec<_>) =
        options.operands.iter().copied().partition(|word| word.contains('='));
    let (queues, appended): (Vec<_>, Vec<_>) =
        options.values("--append").partition(|line| queue::arguments(line).is_some());
    let mut jobs = Jobs::default();
    for given in &options.given {
        jobs.draft.note_as(&super::draft::name(given)[1..], given.value.unwrap_or_default(), &origin);
    }
    let mut description = Description::new(&mut jobs, call.process.clone());
    assignments.iter().for_each(|assignment| description.assign(assignment, &origin));
    description.appended = appended.iter().map(|line| ((*line).to_owned(), Rc::clone(&origin))).collect();
    // An unknown word beside the file may be any option or assignment.
    let file = options.values("--file").chain(files.iter().copied()).min_by_key(|file| file.begins_opaque());
    if let Some(word) = files.iter().find(|word| Some(**word) != file && !text::is_known(word)) {
        description.jobs.draft.unread = Some(format!("the argument {}", text::show(word)));
    }
    match file {
        None if options.has("--queue --interactive") => {}
        file => description.read_file(call, file.unwrap_or("-")),
    }
    let typed = options.has("--queue").then(|| format!("queue {}", options.strings("--queue").join(" ")));
    let statements = queues.into_iter().map(str::to_owned).chain(typed);
    statements.for_each(|statement| description.read(call, &statement, None));
    description.finish(call);
    jobs.submit(call);
    job_id()
}

/// `condor_qedit JOBS NAME VALUE ...`, or with `NAME=VALUE`.
pub fn qedit(call: &mut Invocation<'_, '_>) -> Output {
    let words = respelt(call.arguments);
    let options = Options::anywhere(call.row, &words);
    if options.has("--dry-run --help") {
        return None;
    }
    let words: Vec<_> = options.operands.iter().flat_map(|word| word.splitn(2, '=')).collect();
    let (mut macros, origin) = (Macros::default(), Rc::from("the command line"));
    words.windows(2).for_each(|pair| macros.assign(&format!("+{}", pair[0]), pair[1], &origin));
    let mut jobs = Jobs::default();
    jobs.measure(call, &macros);
    super::submit(call, &[jobs.draft], Vec::new(), true);
    None
}
