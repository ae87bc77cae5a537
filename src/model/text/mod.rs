//! Text that may be only partly known.
//!
//! What the analysis cannot know stands in the text as a [`Mark`], and so survives joining, splitting and
//! being parsed again, as in `ssh host "rm -rf $X/*"`. Only this module knows how marks are spelt. Other
//! code builds text from marks and [`Part`]s, and asks the questions of [`PartlyKnown`].

mod encoding;
mod numbers;
mod owned;
mod questions;
mod wildcards;

use std::borrow::Cow;

pub use encoding::{Mark, Part, from_outside, is_known, is_literal, parts, reserved, without_labels};
pub use numbers::{count, counted_as, many, one_of, sequence, sifted, total, unrolled};
pub use owned::Text;
pub use questions::PartlyKnown;
pub use wildcards::{activate, glob_source, is_deep, is_sweep, literal_ends, narrowed};

const ALL_CORES: &str = "(nproc)";

pub fn unknown() -> String {
    Mark::Unknown.into()
}

/// An unknown value that is shown as the variable `name`.
pub fn named(name: &str) -> String {
    Part::Unknown(name.into()).into()
}

/// The value of the variable `name`, which is set nowhere.
pub fn unset(name: &str) -> String {
    Part::Unset(name.into()).into()
}

/// Whether `text` is nothing but one variable that is set nowhere.
pub fn is_unset(text: &str) -> bool {
    text.is_lone(Mark::Unset)
}

/// A download or a queue listing, if `text` holds one. Whatever a program makes of either is still that.
pub fn origin(text: &str) -> Option<Mark> {
    [Mark::Download, Mark::Queued].into_iter().find(|&mark| text.holds(mark))
}

/// The number of cores, which is unknown but large.
pub fn all_cores() -> String {
    named(ALL_CORES)
}

pub fn is_all_cores(text: &str) -> bool {
    text.begins_with(Mark::Unknown) && text == all_cores()
}

/// Spells marks the way a person would write them.
pub fn show(text: &str) -> String {
    if is_known(text) {
        return text.to_owned();
    }
    parts(&text.replace(&format!("/{}", Mark::Home), "~")).map(shown).collect()
}

fn shown(part: Part<'_>) -> Cow<'_, str> {
    match part {
        Part::Known(known) => without_labels(known),
        Part::Unknown(name) | Part::Unset(name) | Part::Fresh(name) if !name.is_empty() => {
            format!("${name}").into()
        }
        Part::Many(Some(count)) => format!("<{count} numbers>").into(),
        Part::Found(selection) => match &selection.names[..] {
            [] => "<found files>".into(),
            [name] => format!("**/{name}").into(),
            names => format!("**/{{{}}}", names.join(",")).into(),
        },
        Part::Unknown(_) | Part::Unset(_) => "<unknown>".into(),
        Part::Many(None) => "< numbers>".into(),
        Part::Fresh(_) => "XXXXXX".into(),
        Part::File(_) => "<file contents>".into(),
        Part::Queued => "<listed jobs>".into(),
        Part::Download => "<download>".into(),
        Part::Name => "<name>".into(),
        Part::All(_) => "**".into(),
        Part::Star(_) => "*".into(),
        Part::Any => "?".into(),
        Part::Class => "[".into(),
        Part::Home => "~".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::selection::Selection;

    #[test]
    fn a_name_goes_with_its_mark() {
        let path = format!("/a/{}/b", unset("RUN"));
        assert_eq!(Text::from(path.clone()).to_string(), "/a/$RUN/b");
        assert_eq!(path.fill(Mark::Unset, ""), "/a//b");
    }

    #[test]
    fn parts_survive_being_joined_and_split() {
        let selection = Selection {
            only_files: true,
            names: vec!["*.o".into(), "!数据|100%*".into()],
            except: vec![".*".into()],
            not_named: vec!["a b/c".into()],
        };
        let all = [
            Part::Known("é"),
            Part::Unknown("(a token)".into()),
            Part::Unset("RUN".into()),
            Part::Queued,
            Part::Download,
            Part::Name,
            Part::Many(Some(70)),
            Part::Star(Selection::default()),
            Part::Any,
            Part::Class,
            Part::All(selection.clone()),
            Part::Found(selection),
            Part::Fresh("JOB".into()),
            Part::Home,
            Part::File(Some(3)),
        ];
        let words = all.clone().map(String::from);
        assert_eq!(Vec::from_iter(parts(&words.concat())), all);
        assert_eq!(Vec::from_iter(words.join(" ").split([' ', '/']).flat_map(parts)), all);
    }

    #[test]
    fn outside_text_cannot_forge_a_mark() {
        assert!(is_known(&from_outside(&format!("rm {}", Mark::Fresh))));
    }
}
