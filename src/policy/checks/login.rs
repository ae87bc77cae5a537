//! `login.*`: work that belongs in a job.

use crate::model::effect::{Effect, Kind, Width};
use crate::model::{path, strings};
use crate::policy::context::{Context, Violation};
use crate::policy::schema::Where;

const IN_A_JOB: &str = "submit it as a job, or run it in an interactive allocation.";
const AFTER_SALLOC: &str =
    "put `srun` before the command, because `salloc` itself runs it on the login node.";

pub fn check(context: &Context<'_>) {
    if context.document.login.is_some() || !context.document.hosts.login.is_empty() {
        job_scripts(context);
        if context.effects.iter().any(|effect| matches!(effect.kind, Kind::Connect { .. })) {
            super::remote::connections(context);
        }
    }
    let Some(login) = &context.document.login else { return };
    let report = |effect: &Effect, fact: String, instead: String| {
        if context.is_in(Where::Login) {
            let advice = login.message.as_deref();
            let is_after_salloc =
                effect.route.commands().any(|(argv, _)| path::base_name(&argv[0]) == "salloc");
            let instead = if is_after_salloc { AFTER_SALLOC.to_owned() } else { instead };
            context.report(Violation {
                rule: "login.compute",
                fact,
                instead,
                advice,
                effect: Some(effect),
                ..Violation::default()
            });
        }
    };
    for &effect in context.effects {
        match (&effect.kind, login.max_parallel) {
            (Kind::Load(load), _) => super::load::check(context, login, effect, load),
            (Kind::Run(run), _) => {
                let line = context.command_line(run);
                if context.document.forbidden().any(|pattern| pattern.matches(&line)) && !only_asks(&run.argv)
                {
                    report(
                        effect,
                        format!("this would run `{}` on a login node", line.shown()),
                        IN_A_JOB.to_owned(),
                    );
                }
            }
            (Kind::Parallel(width), Some(most)) if *width > Width::Exactly(most) => {
                let fact = format!(
                    "this would start {} on a login node, where the limit is {most}",
                    width.in_words()
                );
                report(effect, fact, format!("run no more than {most} at once, or run it in a job."));
            }
            _ => {}
        }
    }
}

fn job_scripts(context: &Context<'_>) {
    for &effect in context.effects {
        if let Kind::JobScript(script) = &effect.kind
            && context.is_in(Where::Login)
        {
            context.report(Violation {
                rule: "login.job-script",
                fact: format!(
                    "this would run {script} on a login node, where its directives are only comments"
                ),
                instead: "submit it with `sbatch`, `qsub` or `bsub`, as its directives expect.".to_owned(),
                effect: Some(effect),
                ..Violation::default()
            });
        }
    }
}

/// Whether the program is only asked for its version or usage.
fn only_asks(argv: &[String]) -> bool {
    let asks = |word: &String| {
        word.starts_with("--help") || strings::is_among("--version -h -V -help -version --usage", word)
    };
    argv.iter()
        .position(asks)
        .is_some_and(|at| at <= 3 && !argv[1..at].iter().any(|word| word.starts_with(['-', '.', '/'])))
}
