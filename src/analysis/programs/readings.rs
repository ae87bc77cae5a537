//! What to make of a word that follows an option which the table lacks.
//!
//! Such a word is the option's value, or else an operand. Programs gain options faster than tables do, so
//! neither reading is taken for granted: what the program needs next (a verb, a command, or so many operands)
//! decides. Each choice takes one pass over the words, however many of them are in doubt.

use std::ops::RangeInclusive;

use super::spec::Spec;
use super::{Options, is_program};
use crate::model::program::{Role, Row};
use crate::model::{path, text};

/// Of many possible commands, this many of the first and of the last are judged. A command's own options
/// come after it, and its wrapper's before.
const READINGS_AT_EACH_END: usize = 4;

impl<'a> Options<'a> {
    /// The options before one of the subcommands of `row`, with the words after it as [`Self::rest`]. It may stand
    /// behind the values of unknown options.
    pub fn past_verbs(row: &'a Row, arguments: &'a [String]) -> Option<Self> {
        let start = || Self { rest: arguments, ..Self::default() };
        if row.verbs.is_empty() {
            return Some(start());
        }
        let is_given = |verbs: &&str| verbs.split('/').all(|verb| arguments.iter().any(|word| word == verb));
        row.verbs.each().filter(is_given).find_map(|verbs| {
            let mut options = start();
            for verb in verbs.split('/') {
                options.take_leading(row.into());
                options.go_to_verb(row.into(), |word| word == verb)?;
                options.given.iter_mut().for_each(|given| given.may_take_next = false);
                options.rest.split_off_first();
            }
            Some(options)
        })
    }

    /// Leaves a word that `is_verb` accepts at the start of [`Self::rest`], if some reading has one there.
    pub fn go_to_verb(&mut self, spec: Spec<'a>, is_verb: impl Fn(&str) -> bool) -> Option<()> {
        while !is_verb(self.rest.first()?) {
            if !self.doubts_next() {
                return None;
            }
            self.rest.split_off_first();
            self.take_leading(spec);
        }
        Some(())
    }

    /// The readings in which [`Self::rest`] is a command that follows so many `operands` of the wrapper's own.
    ///
    /// A known program is the command, so that its arguments never are. Any other word in doubt is tried both
    /// as the command and as a value. Only the last reading can therefore start a further wrapper.
    pub fn commands(self, spec: impl Into<Spec<'a>>, operands: usize) -> Vec<Self> {
        let (mut readings, last) = self.readings(spec.into(), operands, is_program);
        if readings.is_empty() || !last.rest.is_empty() || last.has(Role::Code) {
            readings.push(last);
        }
        readings
    }

    /// The readings in which a word in doubt starts the command, and then the one in which all of those are values.
    /// The doubts end at the first words that `is_command` accepts.
    pub(super) fn readings(
        mut self,
        spec: Spec<'a>,
        operands: usize,
        mut is_command: impl FnMut(&[String]) -> bool,
    ) -> (Vec<Self>, Self) {
        let (mut sure, mut doubtful, mut starts) = (0, 0, Vec::new());
        while let Some(word) = self.rest.first() {
            let in_doubt = self.doubts_next();
            if sure + doubtful >= operands {
                if (sure == operands && !in_doubt) || is_command(self.rest) {
                    break;
                }
                if could_be_program(word) {
                    starts.push((self.given.len(), self.operands.len(), self.rest));
                }
            }
            if let Some(option) = self.given.last_mut()
                && in_doubt
            {
                option.value = Some(word);
                doubtful += 1;
            } else {
                sure += 1;
            }
            self.take_operand(spec);
        }
        if starts.len() > 2 * READINGS_AT_EACH_END {
            starts.drain(READINGS_AT_EACH_END..starts.len() - READINGS_AT_EACH_END);
        }
        let earlier = starts.into_iter().map(|(given, operands, rest)| Self {
            given: self.given[..given].to_vec(),
            operands: self.operands[..operands].to_vec(),
            rest,
        });
        (earlier.collect(), self)
    }

    /// Drops the operands that are better read as values, for a program that takes `wanted` operands.
    ///
    /// While there are too many, those most like a value go. So does the word after a long option that
    /// follows enough operands, since people put options before or after the operands and seldom among them.
    pub fn fitted(mut self, wanted: RangeInclusive<usize>) -> Self {
        let count = self.operands.len();
        let doubts = || self.given.iter().enumerate().filter(|(_, given)| given.may_take_next);
        let mut ranked = Vec::from_iter(doubts().map(|(index, given)| {
            let word = self.operands[given.position];
            let is_unlike_a_tree = !word.contains(['/', ':']) && word != "." || path::looks_like_file(word);
            let next_option = self.given.get(index + 1).map_or(count, |next| next.position);
            (is_unlike_a_tree, next_option == given.position + 1, given.position)
        }));
        ranked.sort_unstable();
        let mut is_value = vec![false; count];
        let surplus = count.saturating_sub(*wanted.end());
        ranked.iter().rev().take(surplus).for_each(|&(_, _, position)| is_value[position] = true);
        if surplus == 0 {
            for (earlier_doubts, (_, given)) in doubts().enumerate() {
                let is_long =
                    given.spellings().any(|name| name.starts_with("--") && !name.starts_with("--no-"));
                let follows_enough = given.position - earlier_doubts >= *wanted.start()
                    || (given.position >= *wanted.start() && given.position + 1 == count);
                is_value[given.position] = is_long && follows_enough;
            }
        }
        let mut is_value = is_value.into_iter();
        self.operands.retain(|_| is_value.next() == Some(false));
        self
    }

    fn doubts_next(&self) -> bool {
        self.given.last().is_some_and(|last| last.may_take_next && last.words_after == self.rest.len())
    }
}

/// Numbers, sizes and settings name no program. An unset variable is looked past in any case.
fn could_be_program(word: &str) -> bool {
    !(word.is_empty() || word.starts_with(|c: char| c.is_ascii_digit()) || text::is_unset(word))
        && word.split(' ').next().is_some_and(|first| !first.contains('='))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    fn commands(line: &str, operands: usize) -> Vec<String> {
        let arguments = words(line);
        let readings = Options::leading("-q -p=", &arguments).commands("-q -p=", operands);
        readings.iter().map(|reading| reading.rest.join(" ")).collect()
    }

    fn operands(line: &str, wanted: RangeInclusive<usize>) -> String {
        Options::anywhere("", &words(line)).fitted(wanted).operands.join(" ")
    }

    #[test]
    fn a_word_in_doubt_is_the_command_or_a_value() {
        assert_eq!(commands("--new x solve a", 0), ["x solve a", "solve a"]);
        assert_eq!(commands("--new x image solve a", 1), ["image solve a", "solve a"]);
        assert_eq!(commands("--new 8G solve a", 0), ["solve a"]);
        assert_eq!(commands("--new echo solve", 0), ["echo solve"]);
        assert_eq!(commands("-q x solve", 0), ["x solve"]);
        assert_eq!(commands("--new=1 x solve", 0), ["x solve"]);
        assert_eq!(commands("--new -- x solve", 0), ["x solve"]);
    }

    #[test]
    fn many_doubts_give_few_readings() {
        let readings = commands(&format!("{}solve a", "--new x ".repeat(500)), 0);
        assert_eq!(readings.len(), 2 * READINGS_AT_EACH_END + 1);
        assert_eq!(readings.last().unwrap(), "solve a");
    }

    #[test]
    fn the_number_of_operands_settles_a_doubt() {
        assert_eq!(operands("--flag /a /b", 2..=2), "/a /b");
        assert_eq!(operands("/a --flag /b", 2..=2), "/a /b");
        assert_eq!(operands("--flag /a --new x /b", 2..=2), "/a /b");
        assert_eq!(operands("--new /x --flag /a /b", 2..=2), "/a /b");
        assert_eq!(operands("--flag /a /b --new /x", 2..=usize::MAX), "/a /b");
        assert_eq!(operands("/a /b --new /x --other y", 2..=usize::MAX), "/a /b");
        assert_eq!(operands("--flag /a /b /c", 2..=usize::MAX), "/a /b /c");
    }
}
