//! The agent clients: their payloads, replies, settings files and transcripts.
//!
//! What all clients share stands at this level. What differs is behind [`Adapter`], with one folder a client.
//! Claude Code's ways are the defaults, because the other clients took it as their model.

mod adapter;
pub mod claude;
pub mod codex;
mod copilot;
mod cursor;
pub mod folder;
mod gemini;
pub mod layers;
mod layout;
pub mod opencode;

pub mod payload;
mod qwen;
pub mod registration;
mod reply;
pub mod settings;
mod shape;
mod tampering;
pub mod tools;
pub mod transcript;
pub mod trust;

use serde::Serialize;

pub use adapter::{Adapter, GateStart};
pub use layout::Layout;
pub use reply::{BLOCK, Reply};

use crate::guard::Guard;
use crate::host::machine::Machine;
use crate::policy::{Policy, Recalled};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Client {
    /// Claude Code
    #[default]
    Claude,
    /// Codex CLI
    Codex,
    /// Gemini CLI
    Gemini,
    /// GitHub Copilot CLI, and Copilot in VS Code
    Copilot,
    /// OpenCode
    #[value(name = "opencode")]
    OpenCode,
    /// Cursor
    Cursor,
    /// Qwen Code, whose calls are judged if its user registers the hook by hand
    #[value(skip)]
    Qwen,
}

impl Client {
    /// Those with which `install` can register the hook.
    pub const INSTALLABLE: [Self; 6] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Copilot, Self::OpenCode, Self::Cursor];
    /// In the order in which each is asked whether something is its own: the most distinctive first.
    pub const ALL: [Self; 7] =
        [Self::Cursor, Self::OpenCode, Self::Gemini, Self::Qwen, Self::Codex, Self::Copilot, Self::Claude];
}

impl std::ops::Deref for Client {
    type Target = dyn Adapter;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Copilot => &copilot::Copilot,
            Self::OpenCode => &opencode::OpenCode,
            Self::Cursor => &cursor::Cursor,
            Self::Qwen => &qwen::Qwen,
        }
    }
}

/// The guard that knows every client, and judges each call on its own.
pub fn guard<'a>(policy: &'a Policy, machine: &'a dyn Machine) -> Guard<'a> {
    Guard { policy, machine, clients: &tampering::AllClients, session: Recalled::BLANK, haste: 1 }
}
