//! Terminal multiplexers, which start commands or type them.

use super::spec::{Role, spec};
use super::{Handler, Invocation, Options, Output};
use crate::analysis::shell;
use crate::model::text;

pub(super) const PROGRAMS: &[(&str, Handler)] = &[("tmux", tmux), ("screen", screen)];

fn tmux(call: &mut Invocation<'_, '_>) -> Output {
    const STARTERS: &str =
        "new new-session new-window neww split-window splitw respawn-pane respawn-window run-shell run";
    let global = Options::leading("-L= -S= -f= -c=", call.arguments);
    for command in global.rest.split(|word| word == ";") {
        let Some((verb, arguments)) = command.split_first() else { continue };
        let options = Options::leading("-s= -n= -t= -c= -e= -x= -y= -F= -p=", arguments);
        let process = call.process.in_directory(options.value("-c").unwrap_or(".")).with_stdin(None);
        match options.rest {
            [code] if text::is_among(STARTERS, verb) => call.shell(code, &process),
            argv if text::is_among(STARTERS, verb) => call.run(argv, &process),
            keys if text::is_among("send-keys send", verb) => {
                let typed = keys.iter().map(|key| match key.as_str() {
                    "Enter" | "ENTER" | "C-m" | "C-j" | "C-c" => "\n",
                    "Space" => " ",
                    typed => typed,
                });
                type_in(call, &typed.collect::<String>())
            }
            _ => None,
        };
    }
    None
}

fn screen(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::leading(
        spec(&[(Role::Dry, "-ls|-list|-wipe|-r|-x")], "-S= -c= -e= -h= -p= -s= -t= -T= -Logfile="),
        call.arguments,
    );
    match options.rest {
        [verb, keys] if options.has("-X") && verb == "stuff" => {
            type_in(call, &shell::unescape(keys).replace("^M", "\n"))
        }
        argv if !options.has(("-X", Role::Dry)) => call.run(argv, &call.process.with_stdin(None)),
        _ => None,
    }
}

/// Runs the lines that typing `keys` into a shell would finish. The pane may hold any program, so
/// text that is not shell is no offence.
fn type_in(call: &mut Invocation<'_, '_>, keys: &str) -> Output {
    let (entered, _) = keys.rsplit_once(['\n', '\r'])?;
    shell::is_valid(entered).then(|| call.shell(entered, &call.process.with_stdin(None)))?
}
