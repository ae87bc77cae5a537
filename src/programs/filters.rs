//! Programs that pass text on, whole or in part.

use base64::Engine;

use super::{Handler, Invocation, Options, Output};
use crate::effect::Change;
use crate::{shell, text};

pub(super) const PROGRAMS: &[(&str, Handler)] = &[
    ("cat pv", cat),
    ("tee", tee),
    ("sort uniq tac shuf", reorder),
    ("head tail", cut_lines),
    ("tr", translate),
    ("sed gsed", sed),
    ("base64", decode),
];

fn cat(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere("", call.arguments);
    Some(call.input(&options.operands)).filter(|_| options.given.is_empty())
}

fn tee(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere("-a|--append", call.arguments);
    let input = call.input(&[]);
    for path in &options.operands {
        match options.has("-a") {
            true => call.analysis.append(call.process, path, &input),
            false => call.write(path, Change::Content(input.as_str().into())),
        }
    }
    Some(input)
}

/// Lines in another order are the same lines, but which comes first is no longer known.
fn reorder(call: &mut Invocation<'_, '_>) -> Output {
    let spec =
        if call.is("shuf") { "-n= -i= -o|@write=" } else { "-k|--key= -t= -S= -T= -o|--output|@write= -w=" };
    let options = Options::anywhere(spec, call.arguments);
    let input = call.input(&options.operands);
    call.option_files(&options);
    let mut lines: Vec<_> = input.lines().collect();
    match call.name {
        "uniq" => lines.dedup(),
        "tac" => lines.reverse(),
        "sort" if options.has("-r") => lines.sort_unstable_by(|a, b| b.cmp(a)),
        _ => lines.sort_unstable(),
    }
    let counts = options.has("-c -i -e") && !call.is("sort");
    (!counts).then(|| {
        if input.contains(text::FILE) {
            input.clone()
        } else {
            lines.iter().flat_map(|line| [line, "\n"]).collect()
        }
    })
}

fn cut_lines(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere("-n|--lines= -c|--bytes= -s= --pid=", call.arguments);
    let input = call.input(&options.operands);
    let bare = call
        .arguments
        .iter()
        .find_map(|word| word.strip_prefix('-').filter(|count| count.parse::<usize>().is_ok()));
    let count = options.value("-n").or(bare).unwrap_or("10");
    if options.has("-c") {
        return None;
    }
    let lines: Vec<_> = input.split_inclusive('\n').collect();
    let Some(number) = count.parse::<usize>().ok().filter(|_| text::is_known(&input)) else {
        return some_of(&input);
    };
    let kept = match call.name {
        "head" => &lines[..number.min(lines.len())],
        _ if count.starts_with('+') => &lines[number.saturating_sub(1).min(lines.len())..],
        _ => &lines[lines.len().saturating_sub(number)..],
    };
    Some(kept.concat())
}

/// What `grep` lets through.
pub(super) fn grep(input: &str, pattern: Option<&str>, options: &Options<'_>) -> Output {
    let plain = |pattern: &&str| pattern.chars().all(|c| c.is_alphanumeric() || "/_-".contains(c));
    let simple = options.given.iter().all(|given| given.is("-v -F -E"));
    match pattern.filter(plain) {
        _ if options.has("-o -c -n -l -q") => None,
        Some(pattern) if simple && text::is_known(input) => Some(
            input.split_inclusive('\n').filter(|line| line.contains(pattern) != options.has("-v")).collect(),
        ),
        // "All but these" is as good as all.
        _ if options.has("-v") => some_of(input).map(|_| input.to_owned()),
        _ => some_of(input),
    }
}

/// Some of the lines of a listing. Of any other text, which ones matters.
fn some_of(input: &str) -> Output {
    let is_listed = |line: &str| line.contains(|c| text::is_wildcard(c) || c == text::NAME);
    input.lines().all(is_listed).then(|| text::narrowed(input))
}

fn translate(call: &mut Invocation<'_, '_>) -> Output {
    let input = call.input(&[]);
    let single = |set: &String| {
        Some(shell::unescape(set)).filter(|set| set.chars().count() == 1 && text::is_known(set))
    };
    match call.arguments {
        _ if input.contains(text::FILE) => None,
        [flag, set] if flag == "-d" => Some(input.replace(&single(set)?, "")),
        [from, to] => Some(input.replace(&single(from)?, &single(to)?)),
        _ => None,
    }
}

fn sed(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere("-e|--expression= -f|--file|@read= -i|--in-place? -l=", call.arguments);
    // BSD's `-i ''` leaves an empty operand.
    let mut operands = options.operands.iter().copied().filter(|operand| !operand.is_empty());
    let mut scripts: Vec<_> = options.values("-e").collect();
    scripts.extend((!options.has("-e -f")).then(|| operands.next()).flatten());
    let files: Vec<_> = operands.collect();
    call.option_files(&options);
    let edit = |call: &mut Invocation<'_, '_>, files: &[&str]| {
        let input = call.input(files);
        let wanted = (call.process.captured || options.has("-i")) && !options.has("-n -f");
        let substitutions =
            scripts.iter().map(|script| Substitution::read(script)).collect::<Option<Vec<_>>>();
        let substitutions = substitutions.filter(|_| wanted)?;
        let before = call.analysis.contents(&input);
        let whole = Some(before.text.to_string()).filter(|text| text::is_known(text))?;
        // Code that is mostly a file's own stays a file on disk, so only job scripts and settings are followed.
        let followed = before.on_disk.is_none() || whole.contains("\n#SBATCH") || whole.starts_with('{');
        substitutions.iter().try_fold(whole, |text, edit| edit.apply(call, &text)).filter(|_| followed)
    };
    if !options.has("-i") {
        return edit(call, &files);
    }
    for file in &files {
        let after = edit(call, &[file]).unwrap_or_else(text::unknown);
        call.write(file, Change::Content(after.into()));
    }
    None
}

/// An `s` command with nothing special in it.
struct Substitution<'s> {
    old: &'s str,
    new: &'s str,
    everywhere: bool,
}

impl<'s> Substitution<'s> {
    fn read(script: &'s str) -> Option<Self> {
        let delimiter = script.strip_prefix('s')?.chars().next()?;
        let [_, old, new, flags @ ("" | "g")] = script.split(delimiter).collect::<Vec<_>>()[..] else {
            return None;
        };
        let literal =
            !old.is_empty() && !old.contains(|c| r"\.*+?[](){}|^$".contains(c)) && !new.contains(['\\', '&']);
        (literal && delimiter != 's' && text::is_known(old)).then_some(Self {
            old,
            new,
            everywhere: flags == "g",
        })
    }

    fn apply(&self, call: &mut Invocation<'_, '_>, text: &str) -> Output {
        let most = if self.everywhere { usize::MAX } else { 1 };
        let fits = call.analysis.afford(text.len() + text.matches(self.old).count() * self.new.len());
        fits.then(|| text.split_inclusive('\n').map(|line| line.replacen(self.old, self.new, most)).collect())
    }
}

fn decode(call: &mut Invocation<'_, '_>) -> Output {
    let options = Options::anywhere("~ -d|-D|--decode -w|--wrap=", call.arguments);
    let input = call.input(&options.operands);
    let encoded: String =
        options.has("-d").then(|| call.analysis.words_in(&input))?.split_whitespace().collect();
    let bytes =
        base64::engine::general_purpose::STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()?;
    Some(text::from_outside(&String::from_utf8(bytes).ok()?).into_owned())
}
