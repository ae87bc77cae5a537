//! tree-sitter's tree, copied into one array, in which finding a child or a field is cheap.

use std::ops::Range;

/// Nodes in the order of the source, each followed by its descendants.
pub(super) struct Tree<'t>(Vec<Entry<'t>>);

#[derive(Debug)]
struct Entry<'t> {
    kind: &'t str,
    field: Option<&'t str>,
    is_named: bool,
    bytes: Range<usize>,
    descendants: usize,
}

/// A node's entry, and those of its descendants.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node<'t>(&'t [Entry<'t>]);

impl<'t> Tree<'t> {
    /// Comments are left out, and so is punctuation that has no field name.
    pub fn new(parsed: &'t tree_sitter::Tree) -> Self {
        let (mut entries, mut ancestors, mut cursor) = (Vec::<Entry<'t>>::new(), Vec::new(), parsed.walk());
        loop {
            let (node, field) = (cursor.node(), cursor.field_name());
            let is_named = node.is_named();
            if (is_named || field.is_some()) && (node.is_error() || !node.is_extra()) || entries.is_empty() {
                entries.push(Entry {
                    kind: node.kind(),
                    field,
                    is_named,
                    bytes: node.byte_range(),
                    descendants: 0,
                });
                if cursor.goto_first_child() {
                    ancestors.push(entries.len() - 1);
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = ancestors.pop() else { return Self(entries) };
                entries[parent].descendants = entries.len() - parent - 1;
                cursor.goto_parent();
            }
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node(&self.0)
    }
}

impl<'t> Node<'t> {
    pub fn kind(self) -> &'t str {
        self.0[0].kind
    }

    pub fn bytes(self) -> Range<usize> {
        self.0[0].bytes.clone()
    }

    pub fn children(self) -> Vec<Self> {
        self.parts().filter(|part| part.0[0].is_named).collect()
    }

    pub fn first_child(self) -> Option<Self> {
        self.parts().find(|part| part.0[0].is_named)
    }

    pub fn fields(self, name: &str) -> impl Iterator<Item = Self> {
        self.parts().filter(move |part| part.0[0].field == Some(name))
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.fields(name).next()
    }

    fn parts(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || rest.split_off(..=rest.first()?.descendants).map(Self))
    }
}
