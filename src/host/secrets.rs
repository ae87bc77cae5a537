//! The credentials in this process's environment.

use std::sync::LazyLock;

use super::names::to_text;
use crate::model::secrets::Secrets;

/// The shell expands `$WANDB_API_KEY` before the gate sees a command, so only the environment tells what it is.
pub fn of_environment() -> &'static Secrets {
    static SECRETS: LazyLock<Secrets> = LazyLock::new(|| {
        let mut secrets = Secrets::default();
        for (name, value) in std::env::vars_os() {
            secrets.note_inherited(&to_text(name), &to_text(value));
        }
        secrets
    });
    &SECRETS
}
