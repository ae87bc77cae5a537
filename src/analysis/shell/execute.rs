//! Lists, pipelines, redirections and branches.

use std::rc::Rc;

use super::Shell;
use super::builtins::END_OF_SWITCH;
use super::state::{Function, Outcome, State};
use super::syntax::{
    Arm, Assigned, Assignment, Command, Part, Pipeline, Redirect, Runs, Source, Stage, Statement, Then, Word,
};
use crate::analysis::engine::{Interpreter, Jump, Process, Scoped, Values, union};
use crate::model::effect::{Change, Step};
use crate::model::text::{self, Mark, PartlyKnown};
use crate::model::wildcard;

/// A file that a redirection writes.
struct Sink {
    paths: Vec<String>,
    appends: bool,
    takes_stdout: bool,
}

impl Shell<'_, '_> {
    pub(super) fn list(&mut self, list: &[Statement], state: State) -> Outcome {
        self.list_after(Outcome::ok(state), list)
    }

    /// Even where no path leads into `list`, a `goto` may lead to a label in it.
    pub(super) fn list_after(&mut self, mut outcome: Outcome, list: &[Statement]) -> Outcome {
        self.nested(|shell| {
            let mut rest = list;
            while let Some(statement) = rest.first() {
                if let Some(Command::Label { name, body, is_revisited }) =
                    statement.first_stage().map(|stage| &stage.command)
                {
                    outcome = shell.label(name, body, *is_revisited, outcome);
                    rest = &rest[1..];
                    continue;
                }
                let is_split = matches!((&outcome.ok, &outcome.fail), (Some(ok), Some(fail))
                    if ok.process.directories != fail.process.directories || ok.submitted != fail.submitted || ok.process.unsaved != fail.process.unsaved);
                // `cd dir; if [ $? -ne 0 ]` checks the `cd`, so its two outcomes must stay apart. So must a submission's and a copy's.
                let check = if is_split { status_check(rest) } else { &[] };
                rest = &rest[check.len().max(1)..];
                outcome = match (outcome.ok, outcome.fail) {
                    (Some(ok), Some(fail)) if !check.is_empty() => shell.check_status(check, ok, fail),
                    (ok, fail) => shell
                        .merge(ok, fail)
                        .map(|state| shell.statement(statement, state))
                        .unwrap_or_default(),
                };
            }
            outcome
        })
    }

    fn check_status(&mut self, check: &[Statement], ok: State, fail: State) -> Outcome {
        self.any_of([(ok, "0"), (fail, "1")], |shell, (mut state, status)| {
            state.variables().set("?", status.to_owned());
            let mut outcome = shell.list(check, state);
            outcome.states().for_each(|state| state.variables().set("?", Mark::Name));
            outcome
        })
    }

    pub(super) fn condition(&mut self, list: &[Statement], state: State) -> Outcome {
        let testing = std::mem::replace(&mut self.testing, true);
        let outcome = self.list(list, state);
        self.testing = testing;
        outcome
    }

    fn statement(&mut self, statement: &Statement, mut state: State) -> Outcome {
        if !statement.background {
            return self.and_or(&statement.pipelines, state);
        }
        let (start, copies) = (self.analysis.bookmark(), self.analysis.copies_so_far());
        let printed = self.subshell(state.clone(), |shell, state| shell.and_or(&statement.pipelines, state));
        self.analysis.settle_copies(copies, &mut state.process, true);
        self.analysis.leave_running(&start);
        self.print(&mut state, &printed);
        Outcome::ok(state)
    }

    fn and_or(&mut self, pipelines: &[Pipeline], state: State) -> Outcome {
        let (mut outcome, testing) = (Outcome::ok(state), self.testing);
        for (index, pipeline) in pipelines.iter().enumerate() {
            let runs = if pipeline.runs == Runs::OnFailure { &mut outcome.fail } else { &mut outcome.ok };
            let Some(state) = runs.take() else {
                self.analysis.rule_out();
                continue;
            };
            self.testing = testing || pipeline.negated || index + 1 < pipelines.len();
            let (started, may_be_skipped) = (self.analysis.started(), outcome.states().next().is_some());
            let mut result = self.submitting(&pipeline.stages, state).negated(pipeline.negated);
            if may_be_skipped {
                self.analysis.or_only(started);
            }
            let compound = pipeline.stages.last().is_some_and(|stage| passes_status_on(&stage.command));
            if let Some(failed) = result.fail.take_if(|state| state.errexit && !self.testing && !compound)
                && !failed.traps.is_empty()
            {
                let earlier = self.aborted.take();
                self.aborted = self.merge(earlier, Some(failed));
            }
            outcome = self.combine(outcome, result);
        }
        self.testing = testing;
        outcome
    }

    /// Runs a pipeline, and notes which of its outcomes follow a submission.
    fn submitting(&mut self, stages: &[Stage], state: State) -> Outcome {
        let (earlier, mut outcome) = (self.analysis.last_submission(), self.pipeline(stages, state));
        let (latest, if_failed) = (self.analysis.last_submission(), self.analysis.last_despite_failure());
        // A compound command's parts have had their own turn.
        if latest > earlier && !matches!(stages, [only] if passes_status_on(&only.command)) {
            outcome.ok.iter_mut().for_each(|state| state.submitted = latest);
            if if_failed > earlier {
                outcome.fail.iter_mut().for_each(|state| state.submitted = if_failed);
            }
        }
        outcome
    }

    fn pipeline(&mut self, stages: &[Stage], mut state: State) -> Outcome {
        let Some((last, earlier)) = stages.split_last() else { return Outcome::ok(state) };
        if earlier.is_empty() {
            return self.stage(last, state);
        }
        let (outer, mut copies) = (self.stdin.clone(), self.analysis.copies_so_far());
        for stage in earlier {
            self.stdin = Some(self.capture(&state, |shell, state| shell.stage(stage, state)));
        }
        // Only the last stage's failure shows.
        let hides_copy = !state.pipefail && self.analysis.copies_so_far() != copies;
        if hides_copy {
            self.analysis.settle_copies(copies, &mut state.process, true);
            copies = self.analysis.copies_so_far();
        }
        if self.dialect.runs_last_stage_itself() {
            let outcome = self.stage(last, state);
            self.stdin = outer;
            return outcome;
        }
        let printed = self.subshell(state.clone(), |shell, state| shell.stage(last, state));
        self.stdin = outer;
        self.print(&mut state, &printed);
        if self.testing && !hides_copy && self.analysis.copies_so_far() == copies {
            state.process.assume_checked(&[]);
        }
        self.ended_either_way(state, copies)
    }

    pub(super) fn stage(&mut self, stage: &Stage, mut state: State) -> Outcome {
        if stage.redirects.is_empty() {
            return self.command(&stage.command, state);
        }
        let (mut stdin, mut sinks) = (None, Vec::new());
        for redirect in &stage.redirects {
            self.redirect(redirect, &mut state, &mut stdin, &mut sinks);
        }
        let (process, first_jump) = (state.process.clone(), self.jumps.len());
        let outer_stdin = stdin.map(|stdin| self.stdin.replace(stdin));
        let diverted = sinks.iter().any(|sink| sink.takes_stdout);
        let outer_output =
            diverted.then(|| std::mem::replace(&mut state.output, Values::only(String::new())));
        let captured = self.captured;
        self.captured |= diverted;
        let mut outcome = self.command(&stage.command, state);
        self.captured = captured;
        if let Some(outer) = outer_stdin {
            self.stdin = outer;
        }
        let mut printed = Vec::new();
        if let Some(outer) = outer_output {
            for end in outcome.states().chain(self.jumps[first_jump..].iter_mut().map(|(_, state)| state)) {
                printed = union(printed, std::mem::replace(&mut end.output, outer.clone()));
            }
        }
        let last_stdout =
            if printed.is_empty() { None } else { sinks.iter().rposition(|sink| sink.takes_stdout) };
        for (index, sink) in sinks.iter().enumerate() {
            let contents = if Some(index) == last_stdout { &printed[..] } else { &[text::unknown()] };
            self.fill(sink, contents, &process);
        }
        outcome
    }

    fn redirect(
        &mut self,
        redirect: &Redirect,
        state: &mut State,
        stdin: &mut Option<Values>,
        sinks: &mut Vec<Sink>,
    ) {
        let takes_stdout = redirect.descriptor == 1;
        let input = match &redirect.source {
            Source::Write(word) | Source::Append(word) | Source::Duplicate(word) => {
                let mut paths = self.paths(word, state);
                if matches!(redirect.source, Source::Duplicate(_)) {
                    paths.retain(|path| path != "-" && path.parse::<u32>().is_err());
                }
                sinks.push(Sink {
                    paths,
                    appends: matches!(redirect.source, Source::Append(_)),
                    takes_stdout,
                });
                return;
            }
            Source::Read(word) => self.read_files(word, state),
            Source::HereString(word) => self.text(word, state).map(|text| text + "\n"),
            Source::HereDocument(body) => self.text(body.get().map_or(&[], Vec::as_slice), state),
        };
        if redirect.descriptor == 0 {
            *stdin = Some(input);
        }
    }

    pub(super) fn read_files(&mut self, word: &Word, state: &mut State) -> Values {
        let paths = self.paths(word, state);
        let read = |path: &String| {
            self.via(Step::Named(format!("< {path}")), |shell| shell.analysis.hand_over(&state.process, path))
        };
        paths.iter().map(read).collect()
    }

    fn paths(&mut self, word: &Word, state: &mut State) -> Vec<String> {
        self.fields(std::slice::from_ref(word), state).concat()
    }

    fn fill(&mut self, sink: &Sink, contents: &[String], process: &Process) {
        // Text of which there are several versions is written as all of them, one after another.
        let content = contents.concat();
        for path in &sink.paths {
            let step = Step::Named(format!("{} {path}", if sink.appends { ">>" } else { ">" }));
            self.via(step, |shell| match sink.appends {
                true => shell.analysis.append(process, path, &content),
                false => shell.analysis.write(process, path, Change::Content(content.as_str().into())),
            });
        }
    }

    fn command(&mut self, command: &Command, mut state: State) -> Outcome {
        match command {
            Command::Simple { assignments, words } => self.simple(assignments, words, state),
            Command::Group(list) => self.list(list, state),
            Command::Subshell(list) => {
                let copies = self.analysis.copies_so_far();
                let printed = self.subshell(state.clone(), |shell, state| shell.list(list, state));
                self.print(&mut state, &printed);
                self.ended_either_way(state, copies)
            }
            Command::If { arms, otherwise } => self.branch(
                arms,
                state,
                |shell, (condition, _), state| shell.condition(condition, state),
                |shell, arm, state| shell.list(arm.map_or(otherwise, |(_, body)| body), state),
            ),
            Command::Repeat { count, body } => self.repeat_loop(count, body, state),
            Command::Label { name, body, is_revisited } => {
                self.label(name, body, *is_revisited, Outcome::ok(state))
            }
            Command::Always { body, finally } => self.always(body, finally, state),
            Command::Case { subject, arms } => {
                let since = self.jumps.len();
                let outcome = self.narrowing(std::slice::from_ref(subject), state, |shell, state| {
                    shell.case(subject, arms, state)
                });
                let left =
                    self.land(since, |jump| matches!(jump, Jump::Goto(label) if **label == *END_OF_SWITCH));
                self.combine(outcome, left.into())
            }
            Command::While { until, condition, body } => self.while_loop(*until, condition, body, state),
            Command::For { name, items, body } => self.for_loop(name, items.as_deref(), body, state),
            Command::Counted { start, condition, step, body } => {
                self.counted_loop([start, condition, step], body, state)
            }
            Command::Arithmetic(word) => self.arithmetic_command(word, state),
            Command::Test(words) => self.extended_test(words, state),
            Command::Function { name, body, source } => {
                let on_disk = self.analysis.frame.on_disk;
                let function = Function { body: Rc::clone(body), source: Rc::clone(source), on_disk };
                state.functions.define(name, Some(function));
                Outcome::ok(state)
            }
        }
    }

    /// Runs `finally` after `body`, however that is left.
    fn always(&mut self, body: &[Statement], finally: &[Statement], state: State) -> Outcome {
        let since = self.jumps.len();
        let ended = self.list(body, state);
        let jumped = self.jumps.split_off(since).into_iter().map(|(jump, state)| (Some(jump), state));
        let ends = Vec::from_iter(jumped.chain(self.settle(ended).map(|state| (None, state))));
        self.any_of(ends, |shell, (jump, state)| {
            let outcome = shell.list(finally, state);
            let after = shell.settle(outcome);
            let Some(jump) = jump else { return after.map(Outcome::either).unwrap_or_default() };
            shell.jumps.extend(after.map(|state| (jump, state)));
            Outcome::default()
        })
    }

    fn case(&mut self, subject: &Word, arms: &[Arm], mut state: State) -> Outcome {
        let subjects = self.inspect(|shell| shell.text(subject, &mut state));
        let (mut entered, mut decided) = (Vec::new(), false);
        let mut later = state.clone();
        for (index, arm) in arms.iter().enumerate() {
            let patterns: Vec<_> =
                arm.patterns.iter().flat_map(|word| self.pattern(word, &mut state)).collect();
            let results: Vec<_> = subjects.iter().map(|subject| matches_any(&patterns, subject)).collect();
            let mut matched = later.clone();
            if let [subject] = &subjects[..] {
                super::condition::learn_from_match(&patterns, subject, Some(&mut matched), Some(&mut later));
            }
            if results.iter().any(|result| *result != Some(false)) {
                entered.push((index, matched));
            }
            decided = results.iter().all(|result| *result == Some(true));
            if decided {
                break;
            }
        }
        entered.extend((!decided).then_some((arms.len(), later)));
        if entered.len() <= arms.len() {
            self.analysis.rule_out();
        }
        self.any_of(entered, |shell, (index, state)| {
            let mut outcome = Outcome::ok(state);
            for (at, arm) in arms.iter().enumerate().skip(index) {
                let Some(state) = shell.settle(outcome) else { return Outcome::default() };
                outcome = shell.list(&arm.body, state);
                match arm.then {
                    Then::Ends => break,
                    Then::FallsThrough => {}
                    Then::TestsOn => {
                        let settled = shell.settle(outcome);
                        let rest = |state| shell.nested(|shell| shell.case(subject, &arms[at + 1..], state));
                        return settled.map(rest).unwrap_or_default();
                    }
                }
            }
            outcome
        })
    }
}

/// Whether `subject` matches one of the patterns, if that can be told.
pub(super) fn matches_any(patterns: &[String], subject: &str) -> Option<bool> {
    let results = patterns.iter().map(|pattern| {
        let known = text::is_known(subject) && pattern.is_known_but_for(Mark::is_wildcard);
        let compiled = if known && subject.len() <= 4096 { wildcard::compile(pattern) } else { None };
        if pattern.is_bare(Mark::Star) { Some(true) } else { Some(compiled?.matches(subject)) }
    });
    results.fold(Some(false), super::condition::or)
}

/// Whether a command's failure is that of a command inside it, where `set -e` has had its say.
fn passes_status_on(command: &Command) -> bool {
    !matches!(
        command,
        Command::Simple { .. } | Command::Subshell(_) | Command::Test(_) | Command::Arithmetic(_)
    )
}

/// The statements at the start of `list` that check `$?`: one that tests it, or one that saves it and the next.
fn status_check(list: &[Statement]) -> &[Statement] {
    fn mentions(word: &Word) -> bool {
        word.iter().any(|part| match part {
            Part::Parameter(parameter) => parameter.name == "?",
            Part::Double(inside) => mentions(inside),
            _ => false,
        })
    }
    let saves =
        |assignment: &Assignment| matches!(&assignment.value, Assigned::Scalar(word) if mentions(word));
    let first = list.first().and_then(|statement| statement.pipelines.first()?.stages.first());
    let length = match first.map(|stage| &stage.command) {
        Some(Command::If { arms, .. }) => {
            arms.first().is_some_and(|arm| !status_check(&arm.0).is_empty()).into()
        }
        Some(Command::Simple { assignments, .. }) if assignments.iter().any(saves) => 2,
        Some(Command::Simple { words, .. } | Command::Test(words)) => words.iter().any(mentions).into(),
        Some(Command::Arithmetic(word)) => mentions(word).into(),
        _ => 0,
    };
    &list[..list.len().min(length)]
}
