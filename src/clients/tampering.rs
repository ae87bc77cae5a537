//! What the policy's `guard.tamper` check needs to know about the clients.

use super::Client;
use super::claude::mods;
use super::folder::ancestors;
use super::registration::MOVING_LINKS;
use super::settings::{self, Settings};
use crate::host::machine::Machine;
use crate::model::effect::Run;
use crate::model::{path, strings};
use crate::policy::{ClientFiles, Clients};

/// Subcommands and options with which a client starts no agent.
const NO_AGENT: &str = "--version -v -V doctor plugin mcp login auth export extensions models upgrade";
const WITHOUT_GATE: &str = "without Stanchion's gate";

pub struct AllClients;

impl Clients for AllClients {
    fn files(&self, machine: &dyn Machine) -> ClientFiles {
        let mut files = ClientFiles { links: links_to_this_program(), ..ClientFiles::default() };
        files.state.extend(settings::claude_state_file(machine));
        for client in Client::ALL {
            let layout = client.layout();
            for home in client.home(machine).into_iter().chain([format!("~/{}", layout.directory)]) {
                for file in layout.user_files.iter().map(|file| path::inside(&home, file)) {
                    // A directory of hook files has other people's too, which count only if they hold the guard.
                    let list =
                        if file.contains("/*.") { &mut files.of_project } else { &mut files.of_machine };
                    list.push(file);
                }
            }
            let managed =
                layout.managed_files.iter().map(|file| path::inside(layout.managed_directory, file));
            files.of_machine.extend(managed);
            let of_project =
                layout.project_files.iter().map(|file| format!("**/{}/{file}", layout.project_directory));
            files
                .of_project
                .extend(of_project.chain(layout.switch_files.iter().map(|file| (*file).to_owned())));
        }
        files
    }

    fn registers_guard(&self, file: &str, text: &str) -> bool {
        Settings::parse(file, text).is_ok_and(|settings| settings.has_guard()) || is_env_with_gate(file, text)
    }

    fn weakening(
        &self,
        file: &str,
        before: Option<&str>,
        after: &str,
        is_of_project: bool,
    ) -> Option<String> {
        if before.is_some_and(|before| is_env_with_gate(file, before)) && !is_env_with_gate(file, after) {
            return Some(WITHOUT_GATE.to_owned());
        }
        // A file that was invalid before has registered nothing.
        let before = before.and_then(|before| Settings::parse(file, before).ok());
        let client = Client::of_file(file);
        match Settings::parse(file, after) {
            // Such a file is there for other things, and only a switch that is newly thrown matters.
            after if client.layout().is_switch_file(file) => {
                let switch = |settings: Settings| client.switch_off(&settings, is_of_project);
                let key = switch(after.ok()?)?;
                (before.and_then(switch).as_ref() != Some(&key))
                    .then(|| format!("with `{key}` set to switch hooks off"))
            }
            Ok(after)
                if path::base_name(file).contains(settings::PLUGIN)
                    && !is_of_project
                    && !after.has_guard() =>
            {
                Some("without the Stanchion hook that it is there for".to_owned())
            }
            Ok(after) => {
                let had_gate = before.as_ref().is_some_and(Settings::has_gate);
                let without_gate = || (had_gate && !after.has_gate()).then(|| WITHOUT_GATE.to_owned());
                after.weakening(before.as_ref(), is_of_project).or_else(without_gate)
            }
            Err(error) => Some(format!("invalid ({error}), so that the client would drop it")),
        }
    }

    fn mentions_switch(&self, text: &str) -> bool {
        Client::ALL
            .iter()
            .flat_map(|client| client.switch_words().split_whitespace())
            .any(|word| text.contains(word))
    }

    fn loads_mods_from(&self, machine: &dyn Machine, file: &str) -> bool {
        mods::is_in_place(machine, file)
    }

    fn is_part_of_mod(&self, file: &str, text: &str) -> bool {
        mods::is_part(file, text)
    }

    fn is_mod(&self, directory: &str, read: &dyn Fn(&str) -> Option<String>) -> bool {
        mods::is_mod(directory, read)
    }

    fn usual_name(&self, tool: &str) -> Option<&'static str> {
        super::tools::kind_of(tool)
    }

    fn skips_hooks(&self, run: &Run, read: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        let program = run.program().split('@').next()?;
        let client =
            Client::ALL.into_iter().find(|client| strings::is_among(client.layout().programs, program))?;
        let arguments = &run.argv[1..];
        if arguments.first().is_some_and(|first| strings::is_among(NO_AGENT, first)) {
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
            client.layout().moved_by.is_some_and(|(variable, _)| variable == name)
                || strings::is_among("HOME XDG_CONFIG_HOME", name)
                || client.variable_skips_hooks(name, value)
        };
        run.environment.iter().find(switches_off).map(|(name, _)| name.clone())
    }
}

fn is_env_with_gate(file: &str, text: &str) -> bool {
    path::base_name(file) == ".env" && text.lines().any(settings::starts_gate_in_bash)
}

/// A registration names a path that upgrades move, and the hook depends on it as on the file behind it.
fn links_to_this_program() -> Vec<String> {
    let started_as = std::env::args_os().next().and_then(|name| name.into_string().ok()).unwrap_or_default();
    if !started_as.starts_with('/') || !path::base_name(&started_as).starts_with("stanchion") {
        return Vec::new();
    }
    // Higher up, such a name is someone else's, and much else lies below it.
    let moving =
        ancestors(&started_as).take(3).filter(|above| MOVING_LINKS.contains(&path::base_name(above)));
    moving.chain([started_as.as_str()]).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_analysis_keeps_the_variables_of_every_client() {
        for program in Client::ALL.iter().flat_map(|client| client.layout().programs.split(' ')) {
            assert!(Run::is_agent(program), "{program}");
        }
    }
}
