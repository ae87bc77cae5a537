//! Programs that download, and that send files out.

use super::{Invocation, Output};
use crate::model::effect::Change;
use crate::model::program::Role;
use crate::model::text::{Mark, PartlyKnown};
use crate::model::{path, strings};

pub(super) fn curl(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    call.option_files(&options);
    for sent in options.values(Role::Sends) {
        let value =
            if sent.starts_with('@') { sent } else { sent.split_once('=').map_or(sent, |(_, value)| value) };
        value
            .strip_prefix(['@', '<'])
            .and_then(|file| file.split(';').next())
            .into_iter()
            .for_each(|file| call.read(file));
    }
    options.operands.iter().filter_map(|url| url.strip_prefix("file://")).for_each(|file| call.read(file));
    let named = if options.has("-O") { options.operands.first().map(|url| file_name(url)) } else { None };
    save(call, options.value("--output-dir"), options.value("-o").or(named))
}

pub(super) fn wget(call: &mut Invocation<'_, '_>) -> Output {
    let options = call.options();
    call.option_files(&options);
    let named =
        if options.has("--spider") { None } else { options.operands.first().map(|url| file_name(url)) };
    save(call, options.value("-P"), options.value("-O").or(named))
}

fn file_name(url: &str) -> &str {
    path::base_name(url.split_at_either('?', Mark::Any).next().unwrap_or(url))
}

fn save(call: &mut Invocation<'_, '_>, directory: Option<&str>, file: Option<&str>) -> Output {
    let download = Mark::Download.to_string();
    let Some(file) = file.filter(|file| !strings::is_among("- /dev/stdout", file)) else {
        return Some(download);
    };
    call.write(
        &directory.map_or(file.to_owned(), |directory| path::join(directory, file)),
        Change::Content(download.into()),
    );
    None
}
