//! `qsub`, `qrsh` and `qlogin` as Grid Engine reads them.

use std::rc::Rc;

use super::directives::{self, Style};
use super::draft::Draft;
use super::{Body, job_id, job_process, pbs, submit, update};
use crate::analysis::programs::spec::{Role, Spec, spec};
use crate::analysis::programs::{Given, Invocation, Options, Output};
use crate::model::text;

const SPEC: Spec = spec(
    &[(Role::Dry, "-help|-verify")],
    "-a= -A= -ac= -ar= -b= -binding= -c= -C= -ckpt= -cwd -dl= -e= -hard -soft -hold_jid= \
    -hold_jid_ad= -i= -j= -js= -jsv= -l= -m= -M= -masterq= -N= -notify -now= -o= -p= -P= \
    -pe== -pty= -q= -R= -r= -S= -shell= -sync= -t= -tc= -terse -v= -w= -wd= -@= -clear -dc= \
    -sc= -display= -inherit -noshell -nostdin -ot= -u= -verbose",
);

pub(super) fn qsub(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::leading(SPEC, call.arguments);
    let binary = !call.is("qsub") || options.value("-b").is_some_and(|answer| answer.starts_with('y'));
    let body = match options.rest.split_first() {
        _ if options.has(Role::Dry) || matches!(options.value("-w"), Some("v" | "p")) => return None,
        _ if binary => Body::Shell(options.rest.join(" ")),
        Some((file, arguments)) => Body::script(call, Some(file), arguments),
        None => Body::script(call, None, &[]),
    };
    let prefixes =
        Vec::from_iter(Some(options.value("-C").unwrap_or("#$")).filter(|prefix| !prefix.is_empty()));
    let found =
        directives::scan(&body, &Style { prefixes: &prefixes, commands: usize::MAX, indented: false });
    let mut draft = found.draft(SPEC, &translate).with_options(&options, &translate);
    if let (Some(array), Some(most)) = (draft.get("--array").cloned(), draft.value("-tc")) {
        draft.set("--array", &format!("{}%{most}", array.value), &array.origin);
    }
    // `qrsh -inherit` starts a task in a job that is already running.
    if !options.has("-inherit") {
        submit(call, std::slice::from_ref(&draft), found.ignored, false);
    }
    let home = call.analysis.home(&call.process.variables);
    body.run(
        call,
        &job_process(call, draft.value("--chdir").unwrap_or(&home), "SGE_O_WORKDIR", &options.strings("-v")),
    );
    job_id()
}

pub(super) fn qalter(call: &mut Invocation<'_, '_>) -> Output {
    update(call, SPEC, &translate)
}

/// `[hours]:[minutes]:[seconds]`, seconds or `INFINITY`, in Slurm's notation.
fn run_time(time: &str) -> String {
    if time.eq_ignore_ascii_case("infinity") {
        return "unlimited".to_owned();
    }
    let fields: Vec<_> = time.split(':').map(|field| if field.is_empty() { "0" } else { field }).collect();
    pbs::walltime(&fields.join(":"))
}

fn translate(draft: &mut Draft, given: &Given<'_>, origin: &Rc<str>) {
    draft.note(given, origin);
    let value = given.value.unwrap_or(".");
    match given.spellings().next().unwrap_or_default() {
        "-q" => {
            let queues = value.split(',').filter_map(|instance| instance.split('@').next());
            // `*@host` chooses a host and no queue.
            let named: Vec<_> = queues.filter(|queue| !queue.contains(['*', text::STAR])).collect();
            draft.set("--partition", &named.join(","), origin);
        }
        "-@" => draft.unread = Some(format!("the option file {}", text::show(value))),
        "-P" | "-A" => draft.set("--account", value, origin),
        "-t" => draft.set("--array", value, origin),
        "-tc" => draft.set("-tc", value, origin),
        "-cwd" | "-wd" => draft.set("--chdir", value, origin),
        "-pe" => draft.set(
            "--ntasks",
            value.split(['-', ',']).rfind(|slots| !slots.is_empty()).unwrap_or("1"),
            origin,
        ),
        "-l" => {
            for (name, value) in value.split(',').filter_map(|resource| resource.split_once('=')) {
                draft.note_as("-l", &format!("{name}={value}"), origin);
                match name {
                    "h_rt" => draft.set("--time", &run_time(value), origin),
                    "s_rt" if draft.get("--time").is_none() => draft.set("--time", &run_time(value), origin),
                    "gpu" | "gpus" => draft.set("--gpus", value, origin),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}
