//! What a policy says about a survey.

use super::context::{Context, Evaluation};
use super::glob::PathGlob;
use super::schema::{Document, Rule, SURVEY_RATE};
use super::values::Action;
use super::views::Scope;
use crate::model::effect::Place;

impl Evaluation<'_> {
    /// The least rate among the storages that a walk from `directory` may enter.
    pub fn survey_rate(&self, directory: &str) -> Option<u64> {
        let mut rates = Vec::new();
        self.each_enforced(|context| {
            let is_met = |root: &String| {
                let root = PathGlob::new(&context.expand(root));
                root.covers(directory) || root.is_at_or_below(directory)
            };
            let met = context.document.storage.iter().filter(|storage| storage.roots().any(is_met));
            rates.extend(met.map(|storage| storage.survey_rate.unwrap_or(SURVEY_RATE)));
        });
        rates.into_iter().min()
    }

    /// Tells whether a rule stops this user from reading a path.
    pub fn withheld(&self) -> impl Fn(&str) -> bool + use<> {
        let mut globs = Vec::new();
        self.each_enforced(|context| {
            let stops = |rule: &&Rule| {
                let action =
                    context.file.document.actions.get(&rule.id).or(rule.action).unwrap_or(Action::Deny);
                action.verdict().stops() && context.may_concern(rule.audience())
            };
            for rule in context.document.rule.iter().filter(stops) {
                let written = Vec::from_iter(context.globs(&rule.read).iter().map(PathGlob::written));
                let aliases = written.iter().flat_map(|pattern| context.aliases_of(pattern));
                globs.extend(aliases.chain(written.clone()).map(|pattern| PathGlob::new(&pattern)));
            }
        });
        move |path| globs.iter().any(|glob| glob.covers(path))
    }

    /// Visits each enforced file that applies to this machine, and each pack that one names.
    fn each_enforced(&self, mut visit: impl FnMut(&Context<'_>)) {
        let here = Place::default();
        for file in self.policy.enforced_files() {
            let context = self.context(self.policy.view(file, Scope::Own), &here);
            let packs = self.policy.packs_of(file).into_iter().map(|pack| -> &Document { pack.document() });
            let own = context.applies().then_some(&file.document);
            own.into_iter().chain(packs).for_each(|document| visit(&Context { document, ..context }));
        }
    }
}
