//! Programs that run a command many times.

use super::rounds::{condensed, in_rounds};
use super::spec::{Role, Spec, spec};
use super::{Handler, Invocation, Options, Output, parallelism};
use crate::analysis::engine::Scoped;
use crate::analysis::engine::{Items, Process};
use crate::model::effect::{Kind, Times};
use crate::model::{path, text};

pub(super) const PROGRAMS: &[(&str, Handler)] = &[
    ("xargs gxargs", xargs),
    ("parallel", parallel),
    ("watch", watch),
    ("hyperfine", hyperfine),
    ("crontab", crontab),
];

/// How many of the combinations of GNU parallel's lists are spelt out.
const MOST_COMBINATIONS: usize = 4096;

fn xargs(call: &mut Invocation<'_, '_>) -> Output {
    const SPEC: Spec = spec(
        &[(Role::Placeholder, "-I|-J= -i|--replace?"), (Role::Lines, "-L= -l|--max-lines?")],
        "~ -0|--null -a|--arg-file= -d|--delimiter= -E= -e|--eof? -n|--max-args= -P|--max-procs= \
    -s|--max-chars= -r|--no-run-if-empty",
    );
    let options = Options::leading(SPEC, call.arguments);
    let input = call.input(&Vec::from_iter(options.value("-a")));
    let input = call.analysis.words_in(&input);
    let delimiter =
        options.value("-d").and_then(|delimiter| crate::analysis::shell::unescape(delimiter).chars().next());
    let items: Vec<String> = match delimiter {
        _ if options.has(("-0", (Role::Placeholder, Role::Lines))) => lines(&input),
        Some(delimiter) => {
            input.split([delimiter, '\n']).filter(|item| !item.is_empty()).map(str::to_owned).collect()
        }
        None => words(&input),
    };
    if items.is_empty() && options.has("-r") {
        return Some(String::new());
    }
    note_parallelism(call, options.value("-P"));
    let command = if options.rest.is_empty() { &["echo".to_owned()] } else { options.rest };
    let placeholder =
        options.has(Role::Placeholder).then(|| options.value(Role::Placeholder).unwrap_or("{}"));
    let size = options.value(("-n", Role::Lines)).map(|size| size.parse().unwrap_or(1));
    let size = size.or(options.has((Role::Placeholder, Role::Lines)).then_some(1)).filter(|&size| size > 0);
    let process = call.process.with_stdin(None);
    let Some(size) = size else { return call.run(&[command, &items].concat(), &process) };
    in_rounds(call, text::unrolled(&items).chunks(size), |call, batch| match placeholder {
        Some(placeholder) => {
            let argv = substituted(call, command, placeholder, &batch.join(" "));
            call.run(&argv, &process)
        }
        None if options.has(Role::Lines) && !options.has("-0") => {
            call.run(&[command, &words(&batch.join("\n"))].concat(), &process)
        }
        None => call.run(&[command, batch].concat(), &process),
    })
}

fn parallel(call: &mut Invocation<'_, '_>) -> Output {
    const SPEC: Spec = spec(
        &[(Role::Writes, "--joblog="), (Role::Dry, "--dry-run|--dryrun")],
        "-j|--jobs|-P|--max-procs= -a|--arg-file= -I= -n|--max-args= -N= -L= -S|--sshlogin= \
    -C|--colsep= -d|--delimiter= --results= --delay= --timeout= --retries= --halt= --env= \
    --tmpdir= --load= --memfree= --tagstring= --header= --block= --slf|--sshloginfile= \
    --wd|--workdir=",
    );
    let options = Options::leading(SPEC, call.arguments);
    if options.has(Role::Dry) {
        return None;
    }
    let is_separator = |word: &String| word.starts_with(":::");
    let mut groups = options.rest.split(is_separator);
    let template = groups.next().unwrap_or_default();
    let mut sources = Vec::new();
    for (separator, words) in options.rest.iter().filter(|word| is_separator(word)).zip(groups) {
        let from_files = separator.starts_with("::::");
        sources.push(if from_files {
            lines_of(call, words.first().map(String::as_str))
        } else {
            words.to_vec()
        });
    }
    if sources.is_empty() {
        sources.push(lines_of(call, options.value("-a")));
    }
    let combinations = sources.iter().fold(1usize, |count, source| count.saturating_mul(source.len()));
    if combinations > MOST_COMBINATIONS {
        sources = sources.iter().map(|source| condensed(call.analysis, source)).collect();
    }
    let mut jobs = vec![Vec::new()];
    for source in &sources {
        call.analysis.spend(jobs.len() * source.len() * 20 * sources.len()).then_some(())?;
        jobs = jobs
            .iter()
            .flat_map(|job| source.iter().map(|item| [&job[..], std::slice::from_ref(item)].concat()))
            .collect();
    }
    note_parallelism(call, options.value("-j").filter(|_| !options.has("-S --slf")));
    let quoted = |word: &String| if options.has("-q --quote") { text::quote(word) } else { word.clone() };
    let template = template.iter().map(quoted).collect::<Vec<_>>().join(" ");
    let template = options.value("-I").map_or(template.clone(), |own| template.replacen(own, "{}", 64));
    let process = call.process.with_stdin(None);
    in_rounds(call, jobs.iter().map(Vec::as_slice), |call, job| {
        let cost = (template.matches('{').count() + 1) * job.concat().len() + template.len();
        let code = call.analysis.afford(cost).then(|| fill(&template, job))?;
        call.shell(&code, &process)
    })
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
            "#" | "%" => Some(text::NAME.into()),
            _ => None,
        });
        Some(modified.map(|item| Some(text::quote(&item?))).collect::<Option<Vec<_>>>()?.join(" "))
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

fn watch(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::leading(
        "~ -n|--interval= -d|--differences? -x|--exec -q|--equexit= -g|--chgexit",
        call.arguments,
    );
    let interval = options.value("-n").map_or(Some(2.0), |seconds| seconds.parse().ok());
    // Three rounds give the pace of a query.
    for _ in 0..3 {
        call.in_round(
            if options.has("-g -q") { Times::Unknown } else { Times::Endless },
            Items::Same,
            |call| match options.has("-x") {
                true => call.run(options.rest, call.process),
                false => call.shell(&options.rest.join(" "), call.process),
            },
        );
        call.analysis.sleep(interval);
    }
    None
}

fn hyperfine(call: &mut Invocation<'_, '_>) -> Output {
    const SPEC: Spec = spec(
        &[(Role::Code, "-p|--prepare|-s|--setup|-c|--cleanup=")],
        "-w|--warmup= -r|--runs= -m= -M= -n|--command-name= -S|--shell= -L== \
    --export-json|--export-csv|--export-markdown=",
    );
    let options = Options::anywhere(SPEC, call.arguments);
    for code in options.values(Role::Code).chain(options.operands.iter().copied()) {
        call.shell(code, call.process);
    }
    None
}

/// Each entry of a new table runs in the home directory. How often is not followed.
fn crontab(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere(spec(&[(Role::Dry, "-l|-r|-e|-T")], "-u="), call.arguments);
    let table = (!options.has(Role::Dry)).then(|| call.input(&options.operands))?;
    let home = Process::starting_in(&call.analysis.home(&call.process.variables));
    for line in call.analysis.words_in(&table).lines() {
        let line =
            line.trim_start_matches(|c: char| c.is_whitespace() || text::is_mark(c) || text::is_tag(c));
        let fields = match line.chars().next() {
            Some('@') => 1,
            Some('*' | '0'..='9') => 5,
            _ => continue,
        };
        let command =
            (0..fields).try_fold(line, |rest, _| Some(rest.trim_start().split_once([' ', '\t'])?.1));
        call.shell(command.unwrap_or_default(), &home);
    }
    None
}

/// `words` with `item` in place of each `placeholder`.
pub(super) fn substituted(
    call: &mut Invocation<'_, '_>,
    words: &[String],
    placeholder: &str,
    item: &str,
) -> Vec<String> {
    let replaced = words.iter().map_while(|word| {
        let fits = call.analysis.afford(word.matches(placeholder).count() * item.len());
        fits.then(|| word.replace(placeholder, item))
    });
    replaced.collect()
}

fn note_parallelism(call: &mut Invocation<'_, '_>, value: Option<&str>) {
    if let Some(width) = value.and_then(parallelism) {
        call.analysis.emit(Kind::Parallel(width));
    }
}

fn lines_of(call: &mut Invocation<'_, '_>, file: Option<&str>) -> Vec<String> {
    let input = call.input(&Vec::from_iter(file));
    lines(&call.analysis.words_in(&input))
}

fn words(input: &str) -> Vec<String> {
    shlex::split(&input.replace('#', "\\#").replace('\0', "\n")).unwrap_or_else(|| lines(input))
}

fn lines(input: &str) -> Vec<String> {
    input.split(['\n', '\0']).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}
