//! Finding a program's subcommand behind its global options, so that `git push *` matches `git -C a push`.

use super::Options;
use super::spec::Spec;
use crate::model::program::Row;
use crate::model::site::Site;
use crate::model::strings;

/// The global options of the program `name`. The rest starts with its subcommand.
pub(super) fn global_options<'a>(site: &'a Site, name: &str, arguments: &'a [String]) -> Options<'a> {
    let declared = site.programs.iter().filter(|row| strings::is_among(&row.names, name));
    let Some(row) = declared
        .chain(super::catalogue::rows(name).map(|row| -> &Row { row }))
        .find(|row| !row.subcommands.is_empty())
    else {
        return Options::leading("", arguments);
    };
    let (spec, verbs) = (Spec::from(row), &*row.subcommands);
    let up_to = |is_verb: &dyn Fn(&str) -> bool| {
        let mut options = Options::leading(spec, arguments);
        options.go_to_verb(spec, is_verb).map(|()| options)
    };
    let is_shaped_like_one = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    up_to(&|word| strings::is_among(verbs, word))
        .or_else(|| up_to(&is_shaped_like_one))
        .unwrap_or_else(|| Options::leading(spec, arguments))
}
