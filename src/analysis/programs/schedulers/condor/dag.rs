//! `condor_submit_dag`: the nodes of a workflow, each of which is a submit description.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::description::Description;
use super::jobs::Jobs;
use super::queue;
use crate::analysis::programs::schedulers::{directives, job_id};
use crate::analysis::programs::{Invocation, Options, Output};
use crate::model::text::{self, Mark};
use crate::model::{path, strings};

/// Nodes that are read. A larger workflow is checked in part.
const MOST_NODES: usize = 2000;

#[derive(Default)]
struct Workflow {
    nodes: Vec<Node>,
    /// The `name=value` words for each node, and for `ALL_NODES`.
    variables: BTreeMap<String, Vec<(String, Rc<str>)>>,
    /// The descriptions that stand in the workflow's own file, by name.
    inline: BTreeMap<String, String>,
    /// The commands that run on the submitting machine before and after nodes.
    scripts: Vec<Vec<String>>,
    unread: Option<String>,
}

struct Node {
    name: String,
    description: String,
    directory: String,
}

pub fn submit_dag(call: &mut Invocation<'_, '_>) -> Output {
    let words = super::respelt(call.arguments);
    let options = Options::anywhere(call.row, &words);
    if options.has("--help --version --no_submit") || options.operands.is_empty() {
        return None;
    }
    let mut jobs = Jobs::default();
    for &file in &options.operands {
        let workflow = Workflow::parse(file, &queue::source(call, call.process, file));
        let base = call.process.in_directory(if options.has("--usedagdir") && file.contains('/') {
            path::parent(file)
        } else {
            "."
        });
        for node in &workflow.nodes {
            let mut description = Description::new(&mut jobs, base.in_directory(&node.directory));
            description.assign(&format!("job={}", node.name), &Rc::from(text::show(file)));
            let variables =
                ["ALL_NODES", &node.name].into_iter().filter_map(|name| workflow.variables.get(name));
            variables.flatten().for_each(|(assignment, origin)| description.assign(assignment, origin));
            match workflow.inline.get(&node.description) {
                Some(content) => description.read(call, content, Some(&format!("node {}", node.name))),
                None => description.read_file(call, &node.description),
            }
            description.finish(call);
        }
        for script in &workflow.scripts {
            call.run(&[&[base.absolute(&script[0])], &script[1..]].concat(), &base);
        }
        jobs.draft.unread = workflow.unread.or(jobs.draft.unread);
    }
    jobs.submit(call);
    job_id()
}

impl Workflow {
    fn parse(file: &str, content: &str) -> Self {
        let (mut workflow, file) = (Self::default(), text::show(path::base_name(file)));
        let mut lines = content.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let line = directives::continued(line, &mut lines);
            let (words, origin) =
                (directives::words(&line, true).0, Rc::from(format!("{file} line {number}")));
            let [keyword, rest @ ..] = &words[..] else { continue };
            let mut rest = rest.to_vec();
            if let [name, last] = &mut rest[..]
                && last == "{"
            {
                let block =
                    lines.by_ref().map(|(line, _)| line).take_while(|line| !line.trim().starts_with('}'));
                workflow.inline.insert(name.clone(), Vec::from_iter(block).join("\n"));
                last.clone_from(name);
            }
            if text::is_known(keyword) {
                workflow.take(&keyword.to_ascii_uppercase(), &rest, &origin);
            } else {
                workflow.unread = Some(format!("the workflow {file}"));
            }
        }
        workflow
    }

    fn take(&mut self, keyword: &str, words: &[String], origin: &Rc<str>) {
        let position = |wanted, words: &[String]| {
            words.iter().position(|word| strings::is_among(wanted, &word.to_ascii_uppercase()))
        };
        match (keyword, words) {
            ("JOB" | "NODE" | "FINAL" | "SERVICE" | "PROVISIONER", [name, description, rest @ ..]) => {
                let directory =
                    position("DIR", rest).and_then(|at| rest.get(at + 1)).map_or(".", String::as_str);
                if self.nodes.len() == MOST_NODES {
                    self.unread = Some(format!("what follows the workflow's first {MOST_NODES} nodes"));
                } else if position("NOOP DONE", rest).is_none() {
                    let (name, description) = (name.clone(), description.clone());
                    self.nodes.push(Node { name, description, directory: directory.to_owned() });
                }
            }
            ("VARS", [name, rest @ ..]) => {
                let joined = rest.join("\n").replace("\n=", "=").replace("=\n", "=");
                let assignments = joined.lines().filter(|word| word.contains('='));
                let own = self.variables.entry(name.clone()).or_default();
                own.extend(assignments.map(|assignment| (assignment.to_owned(), Rc::clone(origin))));
            }
            ("SCRIPT", _) => {
                let command =
                    position("PRE POST HOLD", words).and_then(|at| words.get(at + 2..)).unwrap_or_default();
                // DAGMan fills in words such as `$JOB` and `$RETURN`.
                let filled =
                    |word: &String| if word.starts_with('$') { Mark::Name.into() } else { word.clone() };
                let command = Vec::from_iter(command.iter().map(filled));
                if !command.is_empty() && self.scripts.last() != Some(&command) {
                    self.scripts.push(command);
                }
            }
            ("SUBDAG" | "SPLICE" | "INCLUDE", _) => {
                self.unread = Some(format!("the workflow that {origin} names"))
            }
            _ => {}
        }
    }
}
