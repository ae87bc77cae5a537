//! The names that a policy singles out, so that the analysis keeps them apart when it sums values up.

use super::checks::{self, own_directories};
use super::context::Evaluation;
use super::schema::{Document, Storage};
use super::views::Scope;
use crate::model::effect::Place;
use crate::model::path;

impl Evaluation<'_> {
    /// Globs on every path component, command word, host and scheduler name that some rule is about.
    pub fn guarded_names(&self) -> Vec<String> {
        let mut paths: Vec<_> = own_directories(self.machine).into_iter().map(|(_, path)| path).collect();
        // A table that cannot be read is reported by the check that depends on it.
        paths.extend(self.machine.network_mounts().into_iter().flatten());
        let mut names = Vec::from_iter(self.machine.variable("USER"));
        for file in &self.policy.files {
            let (document, here) = (&file.document, Place::default());
            let context = self.context(self.policy.view(file, Scope::Own), &here);
            let packs = self.policy.packs_of(file).into_iter().map(|pack| pack.document());
            for document in std::iter::once(document).chain(packs.map(|pack| -> &Document { pack })) {
                paths.extend(path_patterns(document).iter().map(|pattern| context.expand(pattern)));
                names.extend(words(document).map(str::to_owned));
            }
            paths.extend(checks::protected_paths(&context));
        }
        names.extend(paths.iter().flat_map(|path| path::components(path)).map(str::to_owned));
        names.sort();
        names.dedup();
        names
    }
}

fn path_patterns(document: &Document) -> Vec<String> {
    let of_storage = |storage: &Storage| {
        [&Vec::from_iter(storage.roots().cloned())[..], &storage.guard_scan, &storage.guard_delete].concat()
    };
    let of_rules = document.rule.iter().flat_map(|rule| rule.paths().map(|(_, list)| list).concat());
    let excepted = document.except.iter().flat_map(|except| except.paths.to_vec());
    document.storage.iter().flat_map(of_storage).chain(of_rules).chain(excepted).collect()
}

fn words(document: &Document) -> impl Iterator<Item = &str> {
    let commands = document.rule.iter().flat_map(|rule| rule.run.iter()).chain(document.forbidden());
    let limits = document.jobs.iter().flat_map(|jobs| &jobs.limit);
    let selectors = limits.flat_map(|limit| limit.partition.iter().chain(limit.qos.iter()));
    let hosts = [&document.hosts.cluster, &document.hosts.login, &document.hosts.compute].into_iter();
    let globs =
        selectors.chain(hosts.flat_map(|globs| globs.iter())).map(|glob| glob.trim_start_matches('!'));
    commands.flat_map(|pattern| pattern.words.split(' ')).chain(globs)
}
