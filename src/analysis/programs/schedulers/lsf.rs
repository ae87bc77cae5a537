//! `bsub`.

use std::rc::Rc;

use super::directives::{self, Style};
use super::draft::Draft;
use super::{Body, job_id, job_process, submit, update};
use crate::analysis::programs::spec::{Role, Spec, spec};
use crate::analysis::programs::{Given, Invocation, Options, Output};
use crate::host::machine::Entry;
use crate::model::job::values;
use crate::model::text;

pub(super) const SPEC: Spec = spec(
    &[(Role::Dry, "-h|-V")],
    "-a= -app= -b= -c= -C= -cwd= -D= -e= -eo= -E= -Ep= -env= -f= -F= -g= -G= -gpu= -i= -is= \
    -J= -Jd= -k= -L= -Lp= -m= -M= -n= -nnodes= -o= -oo= -outdir= -p= -P= -q= -Q= -R= -s= -S= \
    -sla= -sp= -t= -T= -u= -U= -v= -w= -W= -We= -wa= -wt= -alloc_flags= -ar -csm= -data= \
    -eptl= -ext= -freq= -hostfile= -jsm= -mig= -network= -notify= -rnc= -ti -tty -ul -Zs -Is \
    -Ip -IS -XF -rn -Ne",
);

const STYLE: Style<'_> = Style { prefixes: &["#BSUB"], commands: usize::MAX, indented: false };

pub(super) fn bsub(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::leading(SPEC, call.arguments);
    let parses = call
        .analysis
        .exported(call.process, "LSB_BSUB_PARSE_SCRIPT")
        .is_some_and(|on| on.eq_ignore_ascii_case("y"));
    let body = match options.rest.split_first() {
        _ if options.has(Role::Dry) => return None,
        None => Body::script(call, None, &[]),
        Some((file, arguments))
            if parses && call.analysis.entry_at(call.process, file) == Some(Entry::File) =>
        {
            Body::script(call, Some(file), arguments)
        }
        Some((code, [])) => Body::Shell(code.clone()),
        Some(_) => Body::Command(options.rest),
    };
    let mut found = directives::scan(&body, &STYLE);
    if body.text().is_none() {
        found.ignored.extend(options.rest.first().and_then(|program| unread_directives(call, program)));
    }
    let draft = found.draft(SPEC, &translate).with_options(&options, &translate);
    submit(call, std::slice::from_ref(&draft), found.ignored, false);
    body.run(call, &job_process(call, draft.value("--chdir").unwrap_or("."), "LS_SUBCWD", &[]));
    job_id()
}

/// A script that is named, and not fed on standard input, is only a command to bsub.
fn unread_directives(call: &mut Invocation<'_, '_>, file: &str) -> Option<String> {
    (call.analysis.entry_at(call.process, file) == Some(Entry::File)).then_some(())?;
    let script =
        Body::Script { script: call.analysis.script(call.process, file), argv: vec![file.to_owned()] };
    let (_, origin) = directives::scan(&script, &STYLE).lines.into_iter().next()?;
    Some(format!("`#BSUB` ({origin}) is read only with `bsub < {}`", text::show(file)))
}

/// `bmod`, which takes the options of `bsub`.
pub(super) fn bmod(call: &mut Invocation<'_, '_>) -> Output {
    update(call, SPEC, &translate)
}

pub(super) fn translate(draft: &mut Draft, given: &Given<'_>, origin: &Rc<str>) {
    draft.note(given, origin);
    let Some(value) = given.value.map(|value| value.replace(text::CLASS, "[")) else { return };
    let field =
        |key: &str| value.split_once(key).and_then(|(_, rest)| rest.split([':', ',', ']', '/']).next());
    // A bare amount of memory is in a unit that each site sets.
    let with_unit = |size: &&str| values::number(size).is_none() && values::megabytes(size).is_some();
    let mut set =
        |option, value: Option<&str>| value.into_iter().for_each(|value| draft.set(option, value, origin));
    match given.spellings().next().unwrap_or_default() {
        "-q" => set("--partition", Some(&value.replace(' ', ","))),
        "-P" => set("--account", Some(&value)),
        "-cwd" => set("--chdir", Some(&value)),
        "-nnodes" => set("--nodes", Some(&value)),
        "-n" => set("--ntasks", value.rsplit(',').next()),
        "-W" => set(
            "--time",
            value
                .split('/')
                .next()
                .map(|time| if time.contains(':') { format!("{time}:0") } else { time.to_owned() })
                .as_deref(),
        ),
        "-M" => set("--mem", Some(value.as_str()).filter(with_unit)),
        "-gpu" if value.contains("/task") => set("--gpus-per-task", field("num=")),
        "-gpu" => set("--gpus-per-node", field("num=").or(Some("1"))),
        "-J" => set("--array", value.split_once('[').map(|(_, list)| list.replace(']', "")).as_deref()),
        "-R" => {
            set("--ntasks-per-node", field("ptile=").filter(|count| values::number(count).is_some()));
            set("--nodes", field("span[hosts=").filter(|count| *count == "1"));
            let usage = value.split_once("rusage[").map_or("", |(_, usage)| usage);
            let memory = usage.split([':', ',', ']', '/']).find_map(|pair| pair.trim().strip_prefix("mem="));
            set("--mem", memory.filter(with_unit));
        }
        _ => {}
    }
}
