//! Tools whose name and input plainly say that they run a shell command or Python.
//!
//! Both must say so. A field called `command` is not enough, since editors and databases have one too.

use super::{Arguments, DIRECTORY_FIELDS, first_of, running};
use crate::model::call::Operation;
use crate::model::strings;

/// Words in the name of a tool that runs something.
const RUNS: &str = "run exec execute eval shell bash sh zsh terminal cmd ssh process repl powershell pwsh";
/// Words in the name of a tool that only deals with code, or that runs another kind.
const DOES_NOT: &str = "get list search explain check validate lint format suggest save create update history \
    sql query redis mongo mongodb db database cypher browser playwright puppeteer javascript js node vscode gdb lldb";
const PYTHON: &str = "python python3 py ipython jupyter notebook kernel cell ide";

const COMMAND_FIELDS: &str = "command cmd commands command_line commandLine cmdString shell_command";
const CODE_FIELDS: &str = "code script source cell_source python_code";
const LANGUAGE_FIELDS: &str = "language lang languageId";
const HOST_FIELDS: &str = "host hostname hostAlias host_alias server connectionName";
const ARGUMENT_FIELDS: &str = "args";
/// Stands for the host of a server that always goes to one place.
const SOME_HOST: &str = "remote";

pub fn operation(tool: &str, arguments: &Arguments) -> Option<Operation> {
    let name = Name::of(tool);
    if !name.runs_something() {
        return None;
    }
    let code = match first_of(COMMAND_FIELDS, arguments) {
        Some(command) => format!("{command} {}", first_of(ARGUMENT_FIELDS, arguments).unwrap_or_default()),
        None => first_of(CODE_FIELDS, arguments)?.to_owned(),
    };
    let (code, is_command) = (code.trim_end(), first_of(COMMAND_FIELDS, arguments).is_some());
    let language = first_of(LANGUAGE_FIELDS, arguments).map(Name::of);
    let says = |words| language.as_ref().unwrap_or(&name).has(words);
    let command = if says("powershell pwsh") {
        format!("pwsh -c {}", strings::quote(code))
    } else if is_command || says("bash sh zsh shell shellscript terminal ssh") && !says(PYTHON) {
        code.to_owned()
    } else if says(PYTHON) || (language.is_none() && name.has("code")) {
        cell(code)
    } else {
        return None;
    };
    let host = first_of(HOST_FIELDS, arguments).or(name.has("ssh").then_some(SOME_HOST));
    Some(running(&command, host, arguments))
}

pub fn reads_field(tool: &str, field: &str) -> bool {
    let all = [COMMAND_FIELDS, CODE_FIELDS, LANGUAGE_FIELDS, HOST_FIELDS, ARGUMENT_FIELDS, DIRECTORY_FIELDS];
    Name::of(tool).runs_something() && all.iter().any(|fields| strings::is_among(fields, field))
}

/// The command that does what a notebook's cell does, with its escapes to the shell.
fn cell(code: &str) -> String {
    if let Some((magic, script)) = code.trim_start().split_once('\n')
        && strings::is_among("%%bash %%sh", magic.trim_end())
    {
        return script.to_owned();
    }
    let plain = |line: &str| {
        let (indent, statement) = line.split_at(line.len() - line.trim_start().len());
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        match (statement.strip_prefix('!'), statement.strip_prefix("%cd ")) {
            (Some(command), _) if !command.starts_with('=') => {
                format!("{indent}import os; os.system({})", quoted(command))
            }
            (_, Some(directory)) => format!("{indent}import os; os.chdir({})", quoted(directory.trim())),
            _ if statement.starts_with('%') && !statement.starts_with("% ") => format!("{indent}pass"),
            _ => line.to_owned(),
        }
    };
    format!("python3 -c {}", strings::quote(&Vec::from_iter(code.lines().map(plain)).join("\n")))
}

/// The words of a tool's name, its server's among them, in small letters.
struct Name(Vec<String>);

impl Name {
    fn of(tool: &str) -> Self {
        let (mut spaced, mut follows_small) = (String::new(), false);
        for letter in tool.replace("PowerShell", "Powershell").chars() {
            if follows_small && letter.is_uppercase() {
                spaced.push(' ');
            }
            follows_small = letter.is_lowercase();
            spaced.push(letter.to_ascii_lowercase());
        }
        Self(
            spaced
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }

    fn has(&self, words: &str) -> bool {
        self.0.iter().any(|word| strings::is_among(words, word))
    }

    fn runs_something(&self) -> bool {
        self.has(RUNS) && !self.has(DOES_NOT)
    }
}
