//! `qsub`, `qrsh` and `qlogin` as Grid Engine reads them.

use std::rc::Rc;

use super::directives::{self, Style};
use super::draft::Draft;
use super::{Body, job_id, job_process, pbs, submit};
use crate::programs::{Given, Invocation, Options, Output};

const SPEC: &str = "-a= -A= -ac= -ar= -b= -binding= -c= -C= -ckpt= -cwd -dl= -e= -hard -soft -hold_jid= -hold_jid_ad= -i= \
    -j= -js= -jsv= -l= -m= -M= -masterq= -N= -notify -now= -o= -p= -P= -pe== -pty= -q= -R= -r= -S= -shell= -sync= -t= \
    -tc= -terse -v= -w= -wd= -help|-verify|@dry";

pub(super) fn qsub(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::leading(SPEC, call.arguments);
    let binary = !call.is("qsub") || options.value("-b").is_some_and(|answer| answer.starts_with('y'));
    let body = match options.rest.split_first() {
        _ if options.has("@dry") || matches!(options.value("-w"), Some("v" | "p")) => return None,
        _ if binary => Body::Shell(options.rest.join(" ")),
        Some((file, arguments)) => Body::script(call, Some(file), arguments),
        None => Body::script(call, None, &[]),
    };
    let prefixes =
        Vec::from_iter(Some(options.value("-C").unwrap_or("#$")).filter(|prefix| !prefix.is_empty()));
    let found = directives::scan(&body, &Style { prefixes: &prefixes, commands: usize::MAX })?;
    let (mut draft, origin) = (found.draft(SPEC, &translate), Rc::from("the command line"));
    options.given.iter().for_each(|given| translate(&mut draft, given, &origin));
    if let (Some(array), Some(most)) = (draft.get("--array").cloned(), draft.value("-tc")) {
        draft.set("--array", &format!("{}%{most}", array.value), &array.origin);
    }
    submit(call, std::slice::from_ref(&draft), found.ignored, false)?;
    let home = call.analysis.home(&call.process.variables);
    body.run(
        call,
        &job_process(call, draft.value("--chdir").unwrap_or(&home), "SGE_O_WORKDIR", &options.strings("-v")),
    );
    job_id()
}

fn translate(draft: &mut Draft, given: &Given<'_>, origin: &Rc<str>) {
    draft.note(given, origin);
    let value = given.value.unwrap_or(".");
    match given.spellings().next().unwrap_or_default() {
        "-q" => draft.set("--partition", value.split('@').next().unwrap_or(value), origin),
        "-P" | "-A" => draft.set("--account", value, origin),
        "-t" => draft.set("--array", value, origin),
        "-tc" => draft.set("-tc", value, origin),
        "-cwd" | "-wd" => draft.set("--chdir", value, origin),
        "-pe" => {
            draft.set("--ntasks", value.split('-').rfind(|slots| !slots.is_empty()).unwrap_or("1"), origin)
        }
        "-l" => {
            for (name, value) in value.split(',').filter_map(|resource| resource.split_once('=')) {
                draft.note_as("-l", &format!("{name}={value}"), origin);
                match name {
                    // An empty field is zero, as in `1::30`.
                    "h_rt" => draft.set("--time", &pbs::walltime(&value.replace("::", ":0:")), origin),
                    "gpu" | "gpus" => draft.set("--gpus", value, origin),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}
