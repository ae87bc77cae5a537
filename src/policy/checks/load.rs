//! `login.load`: what agents' processes have been seen to use on a login node.

use crate::model::effect::{Effect, Kind, Load, Place, Width};
use crate::model::job::phrases::Phrases;
use crate::model::job::show_megabytes;
use crate::model::strings;
use crate::model::verdict::{Finding, Verdict};
use crate::policy::context::{Context, Evaluation, Violation};
use crate::policy::schema::{Login, Where};
use crate::policy::values::Action;
use crate::policy::views::Scope;

pub fn check(context: &Context<'_>, login: &Login, effect: &Effect, load: &Load) {
    let over_time = login.max_cpu_time.as_ref().filter(|most| load.cpu_seconds > most.seconds);
    let over_memory = login.max_memory.filter(|most| load.all_megabytes > most.megabytes);
    let used = match (over_time, over_memory) {
        (Some(most), _) => {
            format!("{} s of CPU time, and the bound for one process is {}", load.cpu_seconds, most.written)
        }
        (_, Some(most)) => format!(
            "{} of memory, which takes the agents' processes to {}, and their bound is {}",
            show_megabytes(load.megabytes),
            show_megabytes(load.all_megabytes),
            show_megabytes(most.megabytes)
        ),
        (None, None) => return,
    };
    if context.is_in(Where::Login) {
        context.report(Violation {
            rule: "login.load",
            fact: format!(
                "`{}` (process {}) has used {used} on this login node",
                strings::excerpt(&load.command, 200),
                load.pid
            ),
            instead: format!("run it as a job, such as `{}`.", request(context, load)),
            advice: login.message.as_deref(),
            effect: Some(effect),
            subject: Some(load.command.clone()),
            // The pack's own bounds are a guess, and must end nothing even where a file denies load past its own.
            chosen: (!std::ptr::eq(context.document, &context.file.document)).then_some(Action::Warn),
            ..Violation::default()
        });
    }
}

/// A request with room to spare beyond what was seen, in the words of this cluster's scheduler.
fn request(context: &Context<'_>, load: &Load) -> String {
    let directories = context.machine().variable("PATH").unwrap_or_default();
    let is_installed = |name: &&str| {
        directories.split(':').any(|at| context.machine().entry(&format!("{at}/{name}")).is_some())
    };
    let program = ["sbatch", "bsub", "qsub"].into_iter().find(is_installed).unwrap_or("sbatch");
    let (say, command) =
        (Phrases::of(program, context.site.qsub), strings::quote(&strings::excerpt(&load.command, 400)));
    let hours = (load.cpu_seconds * 4).div_ceil(3600).max(1);
    let time = say.time.replace("HH", &format!("{hours:02}")).replace("MM", "00").replace("SS", "00");
    let memory = say.memory.replace("SIZE", &format!("{}G", (load.megabytes * 2).div_ceil(1024).max(1)));
    match program {
        "sbatch" => format!("sbatch {time} --cpus-per-task={} {memory} --wrap {command}", load.cores),
        _ => format!(
            "echo {command} | {program} {time} {} {memory}",
            say.cpus.replace('N', &load.cores.to_string())
        ),
    }
}

impl Evaluation<'_> {
    /// Whether some file, or else the name, says that this machine is a login node.
    pub fn is_on_login_node(&self) -> bool {
        let here = Place::default();
        self.policy.views().into_iter().any(|view| {
            let context = self.context(view, &here);
            let document = if view.scope == Scope::Own {
                context.document
            } else {
                crate::policy::schema::Pack::Hpc.document()
            };
            (view.scope != Scope::Own || context.applies())
                && Context { document, ..context }.is_in(Where::Login)
        })
    }

    /// The cores that agents' commands are kept to here: the least `max_parallel` that would stop this user.
    pub fn cores(&self) -> Option<u64> {
        let bounds =
            self.policy.enforced_files().filter_map(|file| file.document.login.as_ref()?.max_parallel);
        let is_held = |most: &u64| {
            Verdict::of(
                &self.judge_alone(Effect::here(Kind::Parallel(Width::Exactly(most.saturating_add(1))))),
            )
            .stops()
        };
        bounds.filter(is_held).min()
    }

    /// The findings for something that has been observed, and that no call has predicted.
    pub fn judge_alone(&self, effect: Effect) -> Vec<Finding> {
        let (alone, effects) =
            (Evaluation::new(self.policy, self.machine, self.clients, self.session, ""), [effect]);
        self.policy.views().into_iter().for_each(|view| alone.evaluate(view, &effects));
        alone.finish().findings
    }
}
