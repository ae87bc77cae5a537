//! A request as its options pile up, and the sizes that follow from them.

use std::rc::Rc;

use crate::analysis::programs::Given;
use crate::model::job::values;
use crate::model::job::{Amount, Resources, Set};
use crate::model::strings;
use crate::model::text::{self, Mark, PartlyKnown};

type Reader = fn(&str) -> Option<Amount>;

/// The options that hold an amount, by Slurm's names. `--job-mem` is other schedulers' total, and
/// `--slots` is Grid Engine's range of CPUs.
const AMOUNTS: &[(&str, Reader)] = &[
    ("--time", values::minutes),
    ("--nodes", values::nodes),
    ("--ntasks --cpus-per-task", values::positive),
    ("--slots", values::slots),
    ("--ntasks-per-node --ntasks-per-gpu --cpus-per-gpu --mincpus", values::count),
    ("--sockets-per-node", |sockets| values::count(sockets).or(Some(Amount::Exactly(1)))),
    ("--gpus --gpus-per-node --gpus-per-task --gpus-per-socket", values::gpus),
    ("--gres --tres-per-task", values::gres),
    ("--mem --mem-per-cpu --mem-per-gpu --job-mem", values::megabytes),
    ("--array", values::array_tasks),
    ("--nodelist", |list| values::hosts(list).or(Some(Amount::Exactly(1)))),
];

/// The ways to ask for memory, of which a request may use one.
pub(super) const MEMORY_FORMS: [&str; 3] = ["--mem", "--mem-per-cpu", "--mem-per-gpu"];

#[derive(Clone, Default)]
pub(super) struct Draft {
    /// Values under Slurm's long option names. The last of a name wins.
    settings: Vec<(String, Set<String>)>,
    /// Settings that no longer count, but must still be well formed.
    displaced: Vec<(String, Set<String>)>,
    typed: Vec<Set<String>>,
    /// Something that cannot be read and may set more.
    pub unread: Option<String>,
    /// Something other than a value for which the scheduler would refuse the request.
    pub fault: Option<String>,
}

/// An option's first spelling.
pub(super) fn name<'g>(given: &'g Given<'_>) -> &'g str {
    given.spellings().next().unwrap_or_default()
}

impl Draft {
    /// A request of which nothing can be read.
    pub fn unread(what: String) -> Self {
        Self { unread: Some(what), ..Self::default() }
    }

    pub fn set(&mut self, name: &str, value: &str, origin: &Rc<str>) {
        // `-w n[1-4]` reaches the scheduler as typed when it matches no file.
        let value = value.fill(Mark::Class, "[");
        self.settings.push((name.to_owned(), Set { value, origin: Rc::clone(origin) }));
    }

    /// Sets a value for a scheduler that never looks at the earlier ones.
    pub fn replace(&mut self, name: &str, value: &str, origin: &Rc<str>) {
        self.settings.retain(|(set, _)| set != name);
        self.set(name, value, origin);
    }

    /// Lets the setting `other` stand for `name`, if that is not set.
    pub fn fall_back(&mut self, name: &str, other: &str) {
        if let (None, Some(setting)) = (self.get(name), self.get(other)) {
            self.settings.push((name.to_owned(), setting.clone()));
        }
    }

    /// Lets the setting `name` say how many of the array's tasks run at once.
    pub fn throttle_by(&mut self, name: &str) {
        if let (Some(array), Some(most)) = (self.get("--array").cloned(), self.value(name)) {
            self.set("--array", &format!("{}%{most}", array.value), &array.origin);
        }
    }

    pub fn unset(&mut self, name: &str) {
        self.displaced.extend(self.settings.extract_if(.., |(set, _)| set == name));
    }

    /// Remembers an option as the user could spell it, for `require_options` and `forbid_options`.
    pub fn note(&mut self, given: &Given<'_>, origin: &Rc<str>) {
        if !given.listed && !text::is_known(name(given)) {
            self.unread = Some(format!("the option {}", text::show(name(given))));
        } else if !given.listed {
            // A site's plug-in or a newer release may take it, and the rest is judged in full either way.
            let bare = name(given).trim_start_matches('-');
            self.fault = Some(format!("its option `{bare}` ({origin}) is not one that Stanchion knows"));
        }
        for spelling in given.spellings().filter(|spelling| spelling.starts_with('-')) {
            self.note_as(spelling, given.value.unwrap_or_default(), origin);
        }
    }

    pub fn note_as(&mut self, spelling: &str, value: &str, origin: &Rc<str>) {
        self.typed.push(Set { value: format!("{spelling}={value}"), origin: Rc::clone(origin) });
    }

    /// Whether an option has been given under this spelling.
    pub fn has_typed(&self, spelling: &str) -> bool {
        self.typed.iter().any(|typed| typed.value.split('=').next() == Some(spelling))
    }

    /// Takes note of the words in directives that belong to no option.
    pub fn note_strays(&mut self, words: &[&str]) {
        if words.iter().any(|word| !text::is_known(word)) {
            self.unread = Some("a directive".to_owned());
        }
        if let (Some(stray), None, None) = (words.first(), &self.unread, &self.fault) {
            self.fault = Some(format!("a directive holds the stray word `{stray}`"));
        }
    }

    /// Adds options that take precedence.
    pub fn override_with(&mut self, other: &Self) {
        self.settings.extend_from_slice(&other.settings);
        self.typed.extend_from_slice(&other.typed);
        self.fault = self.fault.take().or(other.fault.clone());
        self.unread = other.unread.clone().or(self.unread.take());
    }

    /// Takes over the named settings where it has none of its own.
    pub fn inherit(&mut self, earlier: &Self, names: &[&str]) {
        let inherited =
            names.iter().filter_map(|name| Some(((*name).to_owned(), earlier.get(name)?.clone())));
        self.settings.splice(..0, inherited);
    }

    pub fn get(&self, name: &str) -> Option<&Set<String>> {
        self.settings.iter().rfind(|(set, _)| set == name).map(|(_, setting)| setting)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.get(name).map(|setting| setting.value.as_str())
    }

    /// Every value that a setting has been given.
    pub fn values(&self, name: &str) -> Vec<String> {
        self.settings
            .iter()
            .filter(|(set, _)| set == name)
            .map(|(_, setting)| setting.value.clone())
            .collect()
    }

    pub fn amount(&self, name: &str) -> Option<Set<Amount>> {
        let Set { value, origin } = self.get(name)?;
        let value = read(name, value)?.unwrap_or(Amount::Unknown);
        let value = Some(value).filter(|amount| *amount != Amount::Exactly(0))?;
        Some(Set { value, origin: Rc::clone(origin) })
    }

    /// Why the scheduler would refuse the request, if it would.
    pub fn fault(&self) -> Option<String> {
        // sbatch checks each value as it comes, but leaves the array to the controller, which sees the last.
        let checked = self.settings.iter().chain(&self.displaced).filter(|(name, _)| name != "--array");
        let checked = checked.map(|(name, setting)| (name.as_str(), setting));
        let mut checked = checked.chain(self.get("--array").map(|array| ("--array", array)));
        if let Some((name, Set { value, origin })) =
            checked.find(|(name, set)| read(name, &set.value) == Some(None))
        {
            return Some(format!(
                "`{value}` ({origin}) is no value for its {}",
                name.trim_start_matches('-')
            ));
        }
        if MEMORY_FORMS.iter().filter(|name| self.get(name).is_some()).count() > 1 {
            return Some("it asks for memory in more than one way".to_owned());
        }
        self.fault.clone()
    }

    /// What the request sets. A malformed value counts as an unknown one.
    pub fn resources(&self) -> Resources {
        let mut resources = self.shape();
        resources.minutes = self.amount("--time");
        resources.array_tasks = self.amount("--array");
        let throttle = self.value("--array").and_then(|array| array.split_once('%')).map(|(_, most)| most);
        resources.array_throttle = throttle.and_then(values::number).filter(|&most| most > 0);
        let name = |option| {
            let Set { value, origin } = self.get(option).filter(|name| !name.value.is_empty())?.clone();
            Some(Set { value: value.into(), origin })
        };
        (resources.partition, resources.account, resources.qos) =
            (name("--partition"), name("--account"), name("--qos"));
        resources.options.clone_from(&self.typed);
        resources
    }

    /// Nodes, CPUs, GPUs and memory.
    fn shape(&self) -> Resources {
        let or_one = |set: &Option<Set<Amount>>| set.as_ref().map_or(Amount::Exactly(1), |set| set.value);
        let divided =
            |set: Set<Amount>, by: Amount| Set { value: set.value.combine(by, u64::div_ceil), ..set };
        let [asked_tasks, tasks_per_node, per_task, total_gpus] =
            ["--ntasks", "--ntasks-per-node", "--cpus-per-task", "--gpus"].map(|name| self.amount(name));
        let asked_tasks = asked_tasks.or_else(|| self.amount("--slots"));
        let gpus_per_node =
            (self.amount("--gpus-per-node").or_else(|| self.amount("--gres"))).or_else(|| {
                Some(self.amount("--gpus-per-socket")?.times(or_one(&self.amount("--sockets-per-node"))))
            });

        let mut nodes = self.amount("--nodes");
        if let (Some(nodes), Some(Set { value: tasks @ Amount::Exactly(_), .. })) = (&mut nodes, &asked_tasks)
        {
            nodes.value = nodes.value.combine(*tasks, u64::min);
        }
        let spread = |total: &Option<Set<Amount>>, each: &Option<Set<Amount>>| {
            Some(divided(total.clone()?, each.as_ref()?.value))
        };
        let implied = [
            spread(&asked_tasks, &tasks_per_node),
            spread(&total_gpus, &gpus_per_node),
            self.amount("--nodelist"),
        ];
        let implied_nodes =
            if nodes.is_none() { implied.into_iter().flatten().max_by_key(|set| set.value) } else { None };
        let node_count = or_one(&nodes.clone().or(implied_nodes.clone()));

        let gpus_per_task = self.amount("--gpus-per-task").or_else(|| self.amount("--tres-per-task"));
        let tasks_for_gpus = spread(&total_gpus, &gpus_per_task);
        let fixed_gpus = total_gpus.or_else(|| Some(gpus_per_node?.times(node_count)));
        let tasks = asked_tasks
            .or_else(|| Some(tasks_per_node.clone()?.times(node_count)))
            .or_else(|| Some(self.amount("--ntasks-per-gpu")?.times(fixed_gpus.as_ref()?.value)))
            .or(tasks_for_gpus);
        let task_count = tasks.as_ref().map_or(node_count, |tasks| tasks.value);
        let task_gpus = gpus_per_task.map(|each| each.times(task_count));
        let gpus = [task_gpus, fixed_gpus].into_iter().flatten().max_by_key(|gpus| gpus.value);
        let cpus = (per_task.clone().map(|each| each.times(task_count)))
            .or_else(|| Some(self.amount("--cpus-per-gpu")?.times(gpus.as_ref()?.value)))
            .or(tasks.clone());
        let least_cpus = self.amount("--mincpus").map(|each| each.times(node_count));
        let cpus = [least_cpus, cpus].into_iter().flatten().max_by_key(|cpus| cpus.value);

        let on_one_node = |total: Amount| total.combine(node_count, u64::div_ceil);
        let cpus_per_node = cpus.as_ref().map_or(Amount::Exactly(1), |cpus| on_one_node(cpus.value));
        let proportional = (self.amount("--mem-per-cpu").map(|each| each.times(cpus_per_node)))
            .or_else(|| Some(self.amount("--mem-per-gpu")?.times(on_one_node(gpus.as_ref()?.value))))
            .or_else(|| Some(divided(self.amount("--job-mem")?, node_count)));
        let is_free = nodes.is_none() && implied_nodes.is_none() && tasks_per_node.is_none();
        let unplaced_tasks =
            if let (true, Amount::Exactly(tasks)) = (is_free, task_count) { Some(tasks) } else { None };
        let memory_follows_tasks = proportional.is_some();
        let megabytes_per_node = self.amount("--mem").or(proportional);
        Resources {
            nodes,
            implied_nodes,
            cpus,
            gpus,
            megabytes_per_node,
            memory_follows_tasks,
            unplaced_tasks,
            ..Resources::default()
        }
    }
}

/// The amount that an option's value gives, if the option holds one. The inner `None` is malformed.
fn read(name: &str, value: &str) -> Option<Option<Amount>> {
    let (_, reader) = AMOUNTS.iter().find(|(names, _)| strings::is_among(names, name))?;
    // A list as from `seq -s,`, whose middle is not spelt out.
    let listed = || {
        if name == "--array" && value.contains(',') {
            text::total(value.split(',').map(text::count))
        } else {
            None
        }
    };
    Some(if text::is_known(value) {
        reader(value)
    } else {
        Some(listed().map_or(Amount::Unknown, Amount::Exactly))
    })
}
