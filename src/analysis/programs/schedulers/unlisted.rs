//! Options that a scheduler's row lacks, because they are newer than it or belong to a site's plug-in.
//!
//! They are weighed as for any wrapper. But a request is recorded only once, so one reading has to be chosen: the
//! doubts end at the first word that looks like the job's script or command.

use crate::analysis::programs::spec::Spec;
use crate::analysis::programs::{Invocation, Options, is_program};
use crate::host::machine::Entry;
use crate::model::text::PartlyKnown;
use crate::model::{path, strings};

/// The options up to the job's script or command, and what the job would run if a word that was taken for a value
/// is its command after all.
pub(super) fn leading<'w>(
    call: &mut Invocation<'_, '_>,
    spec: Spec<'w>,
    words: &'w [String],
) -> (Options<'w>, Vec<Vec<String>>) {
    let (others, mut likeliest) =
        Options::leading(spec, words).readings(spec, 0, |rest| !is_value(call, rest));
    likeliest.operands.clear();
    (likeliest, others.iter().map(|other| other.rest.to_vec()).collect())
}

/// Whether the first of `words` is more likely an option's value than the job's script or command.
fn is_value(call: &mut Invocation<'_, '_>, words: &[String]) -> bool {
    const SCRIPTS: &str = "sh bash csh py pl R jl sbatch slurm sl sb job pbs lsf sge qsub exe x";
    const DATA: &str = "json yaml yml toml cfg conf ini txt env log sif sqsh";
    let word = &words[0];
    let suffix = path::base_name(word).rsplit_once('.').map_or("", |(_, suffix)| suffix);
    if word == ":" {
        return false;
    }
    if word.begins_opaque() && !strings::is_among(SCRIPTS, suffix) {
        return words.get(1).is_some_and(|next| next.starts_with('-'));
    }
    if strings::is_among(DATA, suffix) || call.analysis.entry_at(call.process, word) == Some(Entry::Directory)
    {
        return true;
    }
    let is_command = is_program(words)
        || strings::is_among(SCRIPTS, suffix)
        || word.starts_with("./")
        || word.contains("/bin/");
    !is_command && call.analysis.on_path(call.process, word).is_none()
}
