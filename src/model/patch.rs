//! The `apply_patch` format of OpenAI's models, which several clients offer.

use crate::model::call::{Operation, Replacement};

/// A line that is not understood is left out: the client refuses such a patch itself.
pub fn operations(patch: &str) -> Vec<Operation> {
    let mut operations = Vec::new();
    for line in patch.lines() {
        let header = line.trim().strip_prefix("*** ").and_then(|header| header.split_once(':'));
        let header = header.map(|(kind, path)| (kind, path.trim().to_owned()));
        match (header, operations.last_mut()) {
            (Some(("Add File", path)), _) => {
                operations.push(Operation::Write { path, content: Some(String::new()) })
            }
            (Some(("Delete File", path)), _) => operations.push(Operation::Remove { path }),
            (Some(("Update File", path)), _) => {
                operations.push(Operation::Edit { path, replacements: Vec::new() })
            }
            (Some(("Move to", path)), Some(update @ Operation::Edit { .. })) => {
                *update = Operation::Remove { path: update.path().unwrap_or_default().to_owned() };
                operations.push(Operation::Write { path, content: None });
            }
            (_, Some(Operation::Write { content: Some(content), .. })) => {
                content.extend(line.strip_prefix('+').into_iter().flat_map(|added| [added, "\n"]));
            }
            (_, Some(Operation::Edit { replacements, .. })) if !line.starts_with("***") => {
                add_line(replacements, line)
            }
            _ => {}
        }
    }
    for operation in &mut operations {
        // A hunk without context goes where only the client knows.
        if let Operation::Edit { path, replacements } = operation {
            replacements.retain(|hunk| !hunk.old.is_empty() || !hunk.new.is_empty());
            if replacements.iter().any(|hunk| hunk.old.is_empty()) {
                *operation = Operation::Write { path: std::mem::take(path), content: None };
            }
        }
    }
    operations
}

fn add_line(hunks: &mut Vec<Replacement>, line: &str) {
    if line.starts_with("@@") || hunks.is_empty() {
        hunks.push(Replacement { old: String::new(), new: String::new(), all: false });
    }
    let (Some(hunk), false) = (hunks.last_mut(), line.starts_with("@@")) else { return };
    let text = line.get(1..).unwrap_or_default();
    for (side, other_side) in [(&mut hunk.old, '+'), (&mut hunk.new, '-')] {
        if !line.starts_with(other_side) {
            side.extend([text, "\n"]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_section_is_one_operation() {
        let patch = "*** Begin Patch\n*** Add File: a\n+x\n*** Delete File: b\n\
            *** Update File: c\n@@\n keep\n-old\n+new\n*** Update File: d\n*** Move to: e\n*** End Patch\n";
        let hunk = Replacement { old: "keep\nold\n".into(), new: "keep\nnew\n".into(), all: false };
        let expected = [
            Operation::Write { path: "a".into(), content: Some("x\n".into()) },
            Operation::Remove { path: "b".into() },
            Operation::Edit { path: "c".into(), replacements: vec![hunk] },
            Operation::Remove { path: "d".into() },
            Operation::Write { path: "e".into(), content: None },
        ];
        assert_eq!(operations(patch), expected);
    }
}
