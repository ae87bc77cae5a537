//! A client's record of the folders and hooks that the user trusts.

use std::path::Path;

use anyhow::Result;
use toml_edit::DocumentMut;

use super::{Change, Scope, Target, json, toml_file};
use crate::clients::settings::{Handler, Settings};

/// The key of a hook's trust, and its new key unless the hook is gone.
type Move = (String, Option<String>);

impl Target {
    /// The change that lets each hook keep its trust as the settings go from `before` to `after`. With `grants`, which
    /// only `--trust` sets, it also makes the client act on our hooks.
    pub fn trust(&self, before: &Settings, after: &Settings, grants: bool) -> Result<Option<Change>> {
        let moves = self.moves(before, after);
        if self.scope == Scope::Managed || (moves.is_empty() && !grants) {
            return Ok(None);
        }
        let Some((file, record)) = self.client.trust(self.scope, &self.project, after)? else {
            return Ok(None);
        };
        let mut change = Change::open(Path::new(&file), false)?;
        change.edit(|text| {
            if !file.ends_with(".toml") {
                return json::edit(self.client.layout(), &file, text, |state| json::merge(state, &record));
            }
            toml_file::edit(text, |config| {
                follow(config, &moves);
                if grants { toml_file::merge(config.as_table_mut(), &record) } else { Ok(()) }
            })
        })?;
        Ok(Some(change))
    }

    /// Codex knows a hook by its position, which changes when one of ours before it comes or goes.
    fn moves(&self, before: &Settings, after: &Settings) -> Vec<Move> {
        let key = |handler: Handler<'_>| self.client.trust_key(self.scope, &self.project, handler);
        let mut unmatched = Vec::from_iter(after.handlers());
        let mut moves = Vec::new();
        for old in before.handlers() {
            let Some(from) = key(old) else { continue };
            let same = unmatched.iter().position(|new| (new.event, new.fields) == (old.event, old.fields));
            let to = same.and_then(|at| key(unmatched.remove(at)));
            if to.as_ref() != Some(&from) {
                moves.push((from, to));
            }
        }
        moves
    }
}

fn follow(config: &mut DocumentMut, moves: &[Move]) {
    let Some(hooks) = config.get_mut("hooks").and_then(|hooks| hooks.as_table_like_mut()) else { return };
    let Some(state) = hooks.get_mut("state").and_then(|state| state.as_table_like_mut()) else { return };
    // All are taken out first, because one hook's new key is another's old one.
    let taken = Vec::from_iter(moves.iter().map(|(from, to)| (state.remove(from), to)));
    for (trust, to) in taken {
        if let (Some(trust), Some(to)) = (trust, to) {
            state.insert(to, trust);
        }
    }
}
