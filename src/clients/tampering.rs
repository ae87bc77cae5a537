//! What the policy's `guard.tamper` check needs to know about the clients.

use super::Client;
use super::settings::{self, Settings};
use crate::host::machine::Machine;
use crate::model::effect::Run;
use crate::model::{path, text};
use crate::policy::{ClientFiles, Clients};

/// Subcommands and options with which a client starts no agent.
const NO_AGENT: &str = "--version -v -V doctor plugin mcp login";

pub struct AllClients;

impl Clients for AllClients {
    fn files(&self, machine: &dyn Machine) -> ClientFiles {
        let mut files = ClientFiles::default();
        files.state.extend(settings::claude_state_file(machine));
        for client in Client::ALL {
            let layout = client.layout();
            for home in client.home(machine).into_iter().chain([format!("~/{}", layout.directory)]) {
                files.of_machine.extend(layout.user_files.iter().map(|file| path::inside(&home, file)));
            }
            let managed =
                layout.managed_files.iter().map(|file| path::inside(layout.managed_directory, file));
            files.of_machine.extend(managed);
            files
                .of_project
                .extend(layout.project_files.iter().map(|file| format!("**/{}/{file}", layout.directory)));
        }
        files
    }

    fn registers_guard(&self, file: &str, text: &str) -> bool {
        Settings::parse(file, text).is_ok_and(|settings| settings.has_guard())
    }

    fn weakening(
        &self,
        file: &str,
        before: Option<&str>,
        after: &str,
        is_of_project: bool,
    ) -> Option<String> {
        // A file that was invalid before has registered nothing.
        let before = before.and_then(|before| Settings::parse(file, before).ok());
        match Settings::parse(file, after) {
            Ok(after) => {
                let had_gate = before.as_ref().is_some_and(Settings::has_gate);
                let without_gate =
                    || (had_gate && !after.has_gate()).then(|| "without Stanchion's gate".to_owned());
                after.weakening(before.as_ref(), !is_of_project).or_else(without_gate)
            }
            Err(error) => Some(format!("invalid ({error}), so that the client would drop it")),
        }
    }

    fn mentions_switch(&self, text: &str) -> bool {
        settings::mentions_switch(text)
    }

    fn skips_hooks(&self, run: &Run, read: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        let program = run.program().split('@').next()?;
        let client =
            Client::ALL.into_iter().find(|client| text::is_among(client.layout().programs, program))?;
        let arguments = &run.argv[1..];
        if arguments.first().is_some_and(|first| text::is_among(NO_AGENT, first)) {
            return None;
        }
        for (at, word) in arguments.iter().take_while(|word| *word != "--").enumerate() {
            let next = arguments.get(at + 1).map_or("", String::as_str);
            let (option, value) = word.split_once('=').unwrap_or((word, next));
            if client.option_skips_hooks(option, value, read) {
                return Some(option.to_owned());
            }
        }
        let switches_off = |(name, value): &&(String, String)| {
            name == client.layout().home_variable
                || text::is_among("HOME XDG_CONFIG_HOME", name)
                || client.variable_skips_hooks(name, value)
        };
        run.environment.iter().find(switches_off).map(|(name, _)| name.clone())
    }
}
