//! A map from names to values that is cheap to copy, change and compare.
//!
//! Every branch copies the variables, changes a few, and is merged with its sibling. So the entries lie in
//! buckets that copies share, and only the buckets that differ are ever looked at.

use std::rc::Rc;

const BUCKETS: usize = 32;

/// A name within a scope. A language with one scope uses 0.
type Key<'k> = (u32, &'k str);
type Bucket<V> = Option<Rc<Vec<Rc<Entry<V>>>>>;

#[derive(Debug)]
pub struct Names<V>(Option<Rc<[Bucket<V>; BUCKETS]>>);

#[derive(Clone, Debug)]
struct Entry<V> {
    hash: u32,
    scope: u32,
    name: Rc<str>,
    value: V,
}

/// An entry that is not the same in two maps.
pub struct Difference<'d, V> {
    pub key: Key<'d>,
    pub ours: Option<&'d V>,
    pub theirs: Option<&'d V>,
}

impl<V> Clone for Names<V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<V> Default for Names<V> {
    fn default() -> Self {
        Self(None)
    }
}

/// FNV-1a, whose high bits are the well-mixed ones.
fn hash((scope, name): Key<'_>) -> u32 {
    name.bytes().fold(0x811C_9DC5 ^ scope, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

fn bucket_of(hash: u32) -> usize {
    (hash ^ hash >> 16) as usize % BUCKETS
}

impl<V> Entry<V> {
    fn key(&self) -> Key<'_> {
        (self.scope, &self.name)
    }

    fn is(&self, hash: u32, key: Key<'_>) -> bool {
        self.hash == hash && self.key() == key
    }
}

impl<V: Clone + PartialEq> Names<V> {
    pub fn get(&self, key: Key<'_>) -> Option<&V> {
        let hash = hash(key);
        self.bucket(bucket_of(hash)).iter().find(|entry| entry.is(hash, key)).map(|entry| &entry.value)
    }

    pub fn insert(&mut self, key: Key<'_>, value: V) {
        if self.get(key) == Some(&value) {
            return;
        }
        let hash = hash(key);
        let bucket = self.bucket_mut(bucket_of(hash));
        match bucket.iter_mut().find(|entry| entry.is(hash, key)) {
            Some(entry) => {
                *entry = Rc::new(Entry { hash, scope: key.0, name: Rc::clone(&entry.name), value })
            }
            None => bucket.push(Rc::new(Entry { hash, scope: key.0, name: key.1.into(), value })),
        }
    }

    pub fn remove(&mut self, key: Key<'_>) {
        if self.get(key).is_some() {
            let hash = hash(key);
            self.bucket_mut(bucket_of(hash)).retain(|entry| !entry.is(hash, key));
        }
    }

    /// In no useful order.
    pub fn iter(&self) -> impl Iterator<Item = (Key<'_>, &V)> {
        (0..BUCKETS).flat_map(|at| self.bucket(at)).map(|entry| (entry.key(), &entry.value))
    }

    pub fn differences<'d>(&'d self, other: &'d Self) -> Vec<Difference<'d, V>> {
        let mut found = Vec::new();
        if self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr) {
            return found;
        }
        for at in 0..BUCKETS {
            let (ours, theirs) = (self.bucket(at), other.bucket(at));
            if std::ptr::eq(ours, theirs) {
                continue;
            }
            // Copies keep their common entries in the same order.
            let is_shared =
                |index: usize| ours.get(index).zip(theirs.get(index)).is_some_and(|(a, b)| Rc::ptr_eq(a, b));
            for (_, entry) in ours.iter().enumerate().filter(|(index, _)| !is_shared(*index)) {
                let theirs = other.get(entry.key());
                if theirs != Some(&entry.value) {
                    found.push(Difference { key: entry.key(), ours: Some(&entry.value), theirs });
                }
            }
            for (_, entry) in theirs.iter().enumerate().filter(|(index, _)| !is_shared(*index)) {
                if self.get(entry.key()).is_none() {
                    found.push(Difference { key: entry.key(), ours: None, theirs: Some(&entry.value) });
                }
            }
        }
        found
    }

    /// Replaces each entry that differs from `other`'s with what `merge` makes of the two, if anything.
    pub fn merge(&mut self, other: &Self, mut merge: impl FnMut(Option<&V>, Option<&V>) -> Option<V>) {
        let before = self.clone();
        for Difference { key, ours, theirs } in before.differences(other) {
            if let Some(merged) = merge(ours, theirs) {
                self.insert(key, merged);
            }
        }
    }

    fn bucket(&self, at: usize) -> &[Rc<Entry<V>>] {
        self.0.as_ref().and_then(|buckets| buckets[at].as_deref()).map_or(&[], Vec::as_slice)
    }

    fn bucket_mut(&mut self, at: usize) -> &mut Vec<Rc<Entry<V>>> {
        Rc::make_mut(Rc::make_mut(self.0.get_or_insert_default())[at].get_or_insert_default())
    }
}

impl<V: Clone + PartialEq> PartialEq for Names<V> {
    fn eq(&self, other: &Self) -> bool {
        self.differences(other).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_its_own_and_merges_by_entry() {
        let mut ours = Names::default();
        (0..200).for_each(|number| ours.insert((0, &format!("v{number}")), number));
        let mut theirs = ours.clone();
        theirs.insert((0, "v7"), 70);
        theirs.insert((1, "v7"), 1);
        theirs.remove((0, "v8"));
        assert_eq!((ours.get((0, "v7")), ours.differences(&theirs).len()), (Some(&7), 3));
        ours.merge(&theirs, |a, b| Some(a.unwrap_or(&0) + b.unwrap_or(&0)));
        assert_eq!(
            [(0, "v7"), (1, "v7"), (0, "v8")].map(|key| ours.get(key)),
            [Some(&77), Some(&1), Some(&8)]
        );
    }
}
