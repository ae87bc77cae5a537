//! GNU parallel: its lists of inputs, its command template, and how many jobs it runs at once.

use super::repeaters::lines_of;
use super::rounds::{batched, condensed, in_slots};
use super::{Invocation, Options, Output, parallelism};
use crate::analysis::engine::{Item, Scoped};
use crate::analysis::shell;
use crate::model::effect::{Kind, Width};
use crate::model::program::Role;
use crate::model::text::{self, Mark};
use crate::model::{path, strings};

/// How many of the combinations of the lists are spelt out.
const MOST_COMBINATIONS: usize = 4096;

/// The inputs of one run of the command, one from each list.
type Job = Vec<String>;

pub(super) fn parallel(call: &mut Invocation<'_, '_>) -> Output {
    let defaults = call.variable(Role::Options).and_then(|words| shlex::split(&words));
    let defaults = defaults.filter(|words| words.first().is_some_and(|first| first.starts_with('-')));
    let arguments = [&defaults.unwrap_or_default(), call.arguments].concat();
    let readings = Options::leading(call.row, &arguments).commands(call.row, 0);
    readings.iter().fold(None, |_, options| run_jobs(call, options))
}

fn run_jobs(call: &mut Invocation<'_, '_>, options: &Options<'_>) -> Output {
    if options.has(Role::Dry) {
        return None;
    }
    call.option_files(options);
    let separators =
        [options.value("--arg-sep").unwrap_or(":::"), options.value("--arg-file-sep").unwrap_or("::::")];
    let is_separator = |word: &String| separators.contains(&word.strip_suffix('+').unwrap_or(word));
    let (template, lists) =
        options.rest.split_at(options.rest.iter().position(is_separator).unwrap_or(options.rest.len()));
    let quoted = |word: &String| if options.has("-q") { strings::quote(word) } else { word.clone() };
    let template = template.iter().map(quoted).collect::<Vec<_>>().join(" ");
    if options.has("--pipe --semaphore --nonall") || call.is("sem") {
        if options.has("--pipe") {
            note_width(call, options, None);
        }
        return run_job(call, options, &template, Some(&text::unknown()));
    }

    // Each list, and whether it is linked to the one before.
    let mut sources: Vec<_> = options.values("-a").map(|file| (lines_of(call, Some(file)), false)).collect();
    for list in lists.chunk_by(|_, next| !is_separator(next)) {
        let (is_linked, words) = (list[0].ends_with('+'), &list[1..]);
        match list[0].trim_end_matches('+') == separators[0] {
            true => sources.push((words.to_vec(), is_linked)),
            false => sources.extend(words.iter().map(|file| (lines_of(call, Some(file)), is_linked))),
        }
    }
    if sources.is_empty() {
        call.process.stdin.as_ref()?;
        sources.push((lines_of(call, None), false));
    }
    let jobs = jobs(call, options, sources)?;
    let count = text::total(jobs.iter().map(Item::count));
    let width = note_width(call, options, count);
    // `-m` and `-X` share the inputs out among the slots. `-X` repeats the word around each `{}`, though.
    let slots = options.value(Role::Width).and_then(parallelism).and_then(Width::count);
    let shares_out = options.has("-m") && template.split(' ').all(|word| word == "{}" || !word.contains('{'));
    let jobs = match count
        .zip(slots)
        .and_then(|(count, slots)| usize::try_from(count.div_ceil(slots.max(1))).ok())
    {
        Some(size) if shares_out && size > 1 => batched(call.analysis, &jobs, size),
        _ => jobs,
    };

    let template =
        options.value(Role::Placeholder).map_or(template.clone(), |own| template.replacen(own, "{}", 64));
    let takes_inputs = options.value(Role::Lines) != Some("0");
    in_slots(call, width, &jobs, |call, job| {
        let job = if takes_inputs { job } else { &[] };
        let cost = (template.matches('{').count() + 1) * job.concat().len() + template.len();
        let code = call.analysis.afford(cost).then(|| fill(&template, job))?;
        run_job(call, options, &code, None)
    })
}

/// Runs `code` here, or on the first host if only other hosts are named.
fn run_job(call: &mut Invocation<'_, '_>, options: &Options<'_>, code: &str, stdin: Option<&str>) -> Output {
    let directory = options.value(Role::Directory).filter(|directory| *directory != "...");
    let here = call.process.in_directory(directory.unwrap_or(".")).with_stdin(stdin);
    // A host may follow its number of slots, as in `4/node1`.
    let hosts: Vec<_> = options.values("-S").flat_map(|list| list.split(',')).map(path::base_name).collect();
    let is_elsewhere = |host: &&str| text::is_known(host) && !matches!(*host, ":" | ".." | "-");
    let host = if hosts.iter().all(is_elsewhere) { hosts.first() } else { None };
    match host {
        None => call.shell(code, &here),
        Some(host) => call.on_host(host, |call, login| {
            let start =
                if directory == Some(".") { here.absolute(".") } else { directory.unwrap_or(".").to_owned() };
            call.shell(code, &login.in_directory(&start).with_stdin(stdin))
        }),
    }
}

/// Unless it is told otherwise it takes every core, but it cannot run more jobs than it has.
fn note_width(call: &mut Invocation<'_, '_>, options: &Options<'_>, jobs: Option<u64>) -> Option<Width> {
    let slots = match options.value(Role::Width) {
        _ if options.has(Role::Hosts) => None,
        Some(fewer_than_all) if fewer_than_all.starts_with('-') => Some(Width::Unbounded),
        Some(share) if share.strip_suffix('%').and_then(|share| share.parse().ok()) >= Some(50u64) => {
            Some(Width::Unbounded)
        }
        Some(slots) => parallelism(slots),
        // A profile may set the number.
        None if options.has("--profile") => None,
        None => Some(Width::Unbounded),
    };
    let width = slots?.at_most(jobs);
    call.analysis.emit(Kind::Parallel(width));
    Some(width)
}

/// Every combination of the lists, as the options group them.
fn jobs(
    call: &mut Invocation<'_, '_>,
    options: &Options<'_>,
    mut sources: Vec<(Vec<String>, bool)>,
) -> Option<Vec<Job>> {
    let links_all = options.has("--link");
    let size = options.value(Role::Lines).and_then(|size| size.parse().ok()).filter(|&size: &usize| size > 1);
    if links_all || size.is_some() || sources.iter().any(|(_, is_linked)| *is_linked) {
        sources.iter_mut().for_each(|(list, _)| *list = text::unrolled(list));
    }
    let is_joined = |_: &(_, bool), next: &(_, bool)| links_all || next.1;
    let longest = |group: &[(Vec<String>, bool)]| group.iter().map(|(list, _)| list.len()).max().unwrap_or(0);
    if sources.chunk_by(is_joined).map(longest).fold(1, usize::saturating_mul) > MOST_COMBINATIONS {
        sources.iter_mut().for_each(|(list, _)| *list = condensed(call.analysis, list));
    }
    let mut jobs = vec![Job::new()];
    for group in sources.chunk_by(is_joined) {
        if !call.analysis.spend(jobs.len() * longest(group) * 20 * sources.len()) {
            return None;
        }
        let rows = side_by_side(&Vec::from_iter(group.iter().map(|(list, _)| list.as_slice())), links_all);
        jobs = jobs.iter().flat_map(|job| rows.iter().map(move |row| [&job[..], row].concat())).collect();
    }
    if let Some(separator) = options.value("--colsep") {
        let separator =
            shell::unescape(separator.trim_end_matches('+')).replace("\\s", " ").replace('\\', "");
        let columns = |line: &String| Vec::from_iter(line.split(&separator).map(str::to_owned));
        if !separator.is_empty() {
            jobs = jobs.iter().map(|job| job.iter().flat_map(columns).collect()).collect();
        }
    }
    Some(size.map_or_else(|| jobs.clone(), |size| batched(call.analysis, &jobs, size)))
}

/// The first items of `lists`, then the second, and so on. If they `wrap` the longest sets the length, and
/// otherwise the shortest.
fn side_by_side(lists: &[&[String]], wrap: bool) -> Vec<Job> {
    let length =
        |at: &usize| text::total(lists[*at].iter().map(|item| text::count(item))).unwrap_or(u64::MAX);
    let leader = if wrap { (0..lists.len()).max_by_key(length) } else { (0..lists.len()).min_by_key(length) };
    let Some(leader) = leader else { return Vec::new() };
    // A glob stands for many items, so a list of one may lead lists of several.
    let rows = if length(&leader) == u64::MAX { lists.iter().map(|list| list.len()).max() } else { None };
    let item = |row: usize, at: usize| {
        let item = lists[at].get(row.checked_rem(lists[at].len())?)?;
        Some(if at == leader { item.clone() } else { text::one_of(item) })
    };
    let row = |row| (0..lists.len()).filter_map(|at| item(row, at)).collect();
    (0..rows.unwrap_or(lists[leader].len())).map(row).collect()
}

/// A GNU parallel template with its replacement strings filled in.
fn fill(template: &str, job: &[String]) -> String {
    if template.is_empty() {
        return job.join(" ");
    }
    let stem = |item: &str| {
        item.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(item, |(stem, _)| stem).to_owned()
    };
    let replacement = |inside: &str| {
        let modifier = inside.trim_start_matches(|c: char| c.is_ascii_digit());
        let index = inside[..inside.len() - modifier.len()].parse::<usize>().ok();
        let items = index.map_or(Some(job), |index| job.get(index.checked_sub(1)?..index))?;
        let modified = items.iter().map(|item| match modifier {
            "" => Some(item.clone()),
            "." => Some(stem(item)),
            "/" => Some(super::printers::name_of(item)),
            "//" => Some(super::printers::directory_of(item)),
            "/." => Some(stem(path::base_name(item))),
            "#" | "%" => Some(Mark::Name.into()),
            _ => None,
        });
        Some(modified.map(|item| Some(strings::quote(&item?))).collect::<Option<Vec<_>>>()?.join(" "))
    };
    let mut pieces = template.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(inside, after)| Some(replacement(inside)? + after)) {
            Some(replaced) if !filled.ends_with('$') => filled += &replaced,
            _ => filled.extend(["{", piece]),
        }
    }
    if filled == template { format!("{template} {}", replacement("").unwrap_or_default()) } else { filled }
}
