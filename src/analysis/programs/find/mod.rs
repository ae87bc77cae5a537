//! `find` and the programs that share its expressions.

mod dialects;
mod names;

pub(super) use dialects::{dfind, lfs_find};

use super::repeaters::substituted;
use super::rounds::in_rounds;
use super::{Invocation, Output};
use crate::model::effect::{Change, Removing, Walk};
use crate::model::selection::Selection;
use crate::model::text::{self, Mark, Part, PartlyKnown};
use crate::model::{path, strings};

/// Tests that take a value and let only some files through.
const FILTERS: &str = "-name -iname -path -ipath -wholename -regex -iregex -lname -ilname -size -perm -group -gid \
    -mtime -atime -ctime -mmin -amin -cmin -newer -anewer -cnewer -links -inum -samefile -fstype -used \
    -ost -obd -pool -btime -blocks -projid -layout -attrs -xattr -stripe-count -stripe-index -stripe-size -mdt \
    -mdt-index -mdt-count -mdt-hash -mirror-count -mirror-state -component-count -component-start \
    -component-end -component-flags -extension-size -skip";
/// Words that take a value and select nothing worth telling apart.
const NEUTRAL: &str = "-type -xtype -user -uid -printf -regextype -D -S -threads";

#[derive(Default)]
struct Expression<'e> {
    walk: Walk,
    filters: usize,
    /// The names that results are tested for.
    names: Vec<String>,
    /// The paths, and the names, that no result may have.
    except: Vec<String>,
    not_named: Vec<String>,
    /// How many times `-o` stands between two tests.
    alternatives: usize,
    prunes: bool,
    only_files: bool,
    deletes: bool,
    prints: bool,
    format: Option<&'e str>,
    /// Each command, and whether it runs once per result.
    commands: Vec<(&'e [String], bool)>,
    outputs: Vec<&'e str>,
}

pub(super) fn find(call: &mut Invocation<'_, '_>) -> Output {
    let (mut starts, mut expression) = read(call.arguments);
    expression.walk.follows_links = call.arguments.iter().any(|word| strings::is_among("-L -follow", word));
    if starts.is_empty() {
        starts.push(".");
    }
    let follows = call.arguments.iter().any(|word| strings::is_among("-L -H -follow", word));
    let mut results = Vec::new();
    for start in starts {
        if expression.walk.depth != Some(0) {
            call.analysis.walk(call.process, start, &expression.walk, follows);
        }
        let result = expression.result(start);
        // Whatever lies deeper, the matches in the first directory are among the results.
        let mut tests = call
            .arguments
            .iter()
            .filter(|word| strings::is_among(FILTERS, word) || word.starts_with("-newer"));
        if let ([name], Some(_), None) = (&expression.names[..], tests.next(), tests.next()) {
            call.analysis.note_matches(call.process, &result, &path::inside(start, &text::activate(name)));
        }
        results.push(result);
    }
    if expression.deletes {
        for result in &results {
            call.delete(result, if expression.filters == 0 { Removing::Tree } else { Removing::Files });
        }
    }
    expression.outputs.iter().for_each(|path| call.write(path, Change::unknown()));
    let mut printed = String::new();
    for &(command, each) in &expression.commands {
        let run = |call: &mut Invocation<'_, '_>, result: &[String]| {
            let argv = substituted(call, command, "{}", &result[0]);
            call.run(&argv, call.process)
        };
        printed += &match each {
            true => in_rounds(call, results.chunks(1), run)?,
            false => results.chunks(1).filter_map(|result| run(call, result)).collect(),
        };
    }
    if expression.prints || (expression.commands.is_empty() && !expression.deletes) {
        for result in &results {
            let format = expression.format.unwrap_or("%p\n");
            if !call.analysis.afford(format.len() * result.len()) {
                return None;
            }
            printed += &formatted(format, result);
        }
    }
    Some(printed)
}

/// What `-printf` makes of a result. Each directive that is no part of its path is some name.
fn formatted(format: &str, result: &str) -> String {
    let format = crate::analysis::shell::unescape(format);
    let mut pieces = format.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |line, piece| {
        let mut after =
            piece.trim_start_matches(|c: char| c.is_ascii_digit() || "-.ABCT".contains(c)).chars();
        let value = match after.next() {
            Some('p') if piece.starts_with('p') => result.to_owned(),
            Some('f' | 'P') => super::printers::name_of(result),
            Some('h') => super::printers::directory_of(result),
            _ => Mark::Name.into(),
        };
        line + &value + after.as_str()
    })
}

/// Splits the arguments into starting points and what the expression asks for.
fn read(mut words: &[String]) -> (Vec<&str>, Expression<'_>) {
    let (mut starts, mut expression) = (Vec::new(), Expression::default());
    let (mut negated, mut excluding, mut tested) = (false, false, Vec::<String>::new());
    // Whether a filter stands between the last outermost `-o` and here, and whether one did before the last action.
    let (mut depth, mut filtered, mut action_filtered) = (0, false, None);
    let mut names = names::Names::default();
    while let Some(word) = words.split_off_first() {
        let filters = expression.filters;
        let word = if word.starts_with("--") && word.len() > 2 { &word[1..] } else { word.as_str() };
        let (word, attached) = match word.split_once('=') {
            Some((name, value)) if name.starts_with('-') => (name, Some(value)),
            _ => (word, None),
        };
        let only_links = word.ends_with("type") && words.first().is_some_and(|kind| kind == "l");
        let is_filter = strings::is_among(FILTERS, word) || word.starts_with("-newer") || only_links;
        let takes_value =
            is_filter || strings::is_among(NEUTRAL, word) || word.ends_with("depth") && word != "-depth";
        let value = if takes_value || word.starts_with("-fp") {
            attached.or_else(|| words.split_off_first().map(String::as_str))
        } else {
            None
        };
        let levels = value.and_then(|levels| levels.parse().ok());
        names.take(word, value, negated || excluding);
        match word {
            "-maxdepth" => expression.walk.depth = value.map(|_| levels.unwrap_or(1)),
            // Lustre's spelling. GNU's `-D` takes a word.
            "-D" if levels.is_some() => expression.walk.depth = levels,
            "-xdev" | "-mount" | "-x" => expression.walk.one_file_system = true,
            "-exclude" => excluding = true,
            "-prune" => {
                expression.filters = expression.filters.saturating_sub(tested.len());
                // With no test before it, nothing below the start is entered.
                expression.walk.depth =
                    expression.walk.depth.or((tested.is_empty() && expression.filters == 0).then_some(0));
                expression.walk.pruned.append(&mut tested);
                // The alternatives so far were about what to leave out.
                (expression.alternatives, expression.prunes) = (0, true);
            }
            "-type" if value == Some("f") => expression.only_files = !negated,
            "-o" | "-or" if std::mem::take(&mut expression.prunes) => {}
            "-o" | "-or" => expression.alternatives += 1,
            "-delete" | "-rm" => expression.deletes = true,
            "-print" | "-print0" => expression.prints = true,
            "-printf" | "-ls" => {
                (expression.prints, expression.format) =
                    (true, value.or(Some("%i %k %M %n %u %g %s %Tb %Td %TH %p\n")))
            }
            "-fprint" | "-fprint0" | "-fprintf" => expression.outputs.extend(value),
            "-empty" | "-executable" | "-nouser" | "-nogroup" => expression.filters += 1,
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let ends = |at: &usize| {
                    words[*at] == ";" || (words[*at] == "+" && words[..*at].last().is_some_and(|w| w == "{}"))
                };
                let end = (0..words.len()).find(ends).unwrap_or(words.len());
                expression.commands.push((&words[..end], words.get(end).is_some_and(|end| end == ";")));
                words = words.get(end + 1..).unwrap_or_default();
            }
            _ if is_filter && std::mem::take(&mut excluding) => {
                expression.walk.pruned.extend(value.map(str::to_owned))
            }
            // "All but these" is as good as all.
            _ if is_filter && negated => {
                if word.ends_with("path") || word == "-wholename" {
                    expression.except.extend(value.map(text::show));
                } else if word.ends_with("name") {
                    expression.not_named.extend(value.map(text::show));
                }
            }
            _ if is_filter => {
                expression.filters += 1;
                if word.ends_with("name") || word.ends_with("path") || word == "-fstype" {
                    tested.extend(value.map(str::to_owned));
                }
            }
            _ if !word.starts_with('-') && !strings::is_among("( ) ! ,", word) => starts.push(word),
            _ => {}
        }
        negated = word == "!" || word == "-not";
        depth += i32::from(word == "(") - i32::from(word == ")");
        filtered =
            (filtered || expression.filters > filters) && !(depth == 0 && strings::is_among("-o -or", word));
        if strings::is_among("-delete -exec -execdir", word) {
            action_filtered = Some(filtered);
        }
    }
    expression.filters = action_filtered.map_or(expression.filters, usize::from);
    expression.names = names.of_results();
    (starts, expression)
}

impl Expression<'_> {
    fn result(&self, start: &str) -> String {
        let names = self.names.clone();
        // A directory that is pruned can still be a result itself.
        let pruned =
            self.walk.pruned.iter().filter(|glob| names.iter().all(|name| name != path::base_name(glob)));
        let except = if self.alternatives == 0 { &self.except[..] } else { &[] };
        let except = except.iter().chain(pruned);
        let from_start = |glob: &String| {
            glob.strip_prefix(start.trim_end_matches('/'))
                .filter(|below| below.starts_with('/'))
                .unwrap_or(glob)
                .to_owned()
        };
        let only_files = self.only_files && self.alternatives == 0;
        let not_named = if self.alternatives == 0 { self.not_named.clone() } else { Vec::new() };
        let except = except.map(from_start).collect();
        let selection = Selection { only_files, names, except, not_named };
        results(start, self.walk.depth, self.filters > 0 || !self.names.is_empty(), &selection)
    }
}

/// A path that stands for what a walk from `start` yields, given what its filters let through.
pub(super) fn results(start: &str, depth: Option<u32>, filtered: bool, selection: &Selection) -> String {
    // An empty start is an error or the working directory, never `/`.
    let start = if start.fill(Mark::Unset, "").is_empty() {
        start.recast(Mark::Unset, Mark::Unknown)
    } else {
        start.to_owned()
    };
    let filtered = filtered && selection.names != ["*"];
    let unnamed = Selection { names: Vec::new(), ..selection.clone() };
    let below = match (depth, &selection.names[..]) {
        (Some(0), _) => return start,
        (Some(1), _) if !filtered => Part::Star(unnamed).into(),
        (Some(1), [name]) => text::activate(name).into_owned(),
        (Some(1), _) => Mark::Name.into(),
        _ if !filtered => Part::All(unnamed).into(),
        _ => Part::Found(selection.clone()).into(),
    };
    path::inside(&start, &below)
}
