//! Finding the rows about a library's function: those compiled from `catalogue/python/`, and the policy's own.

use crate::model::program::Words;
use crate::model::python::{Callee, Does, Returns, Row};
use crate::model::site::Site;

include!(concat!(env!("OUT_DIR"), "/python.rs"));

/// The rows that list `callee`, in order.
pub(super) fn rows<'s>(site: &'s Site, callee: Callee<'_>) -> Vec<&'s Row> {
    let start = INDEX.partition_point(|(own, _)| *own < callee);
    let built_in = INDEX[start..].iter().take_while(|(own, _)| *own == callee);
    let added = site.python.iter().filter(|row| row.callees().any(|own| own == callee));
    built_in.map(|&(_, number)| &ROWS[usize::from(number)]).chain(added).collect()
}

/// Every name, with its row.
pub(super) fn all(site: &Site) -> impl Iterator<Item = (Callee<'_>, &Row)> {
    let added = site.python.iter().flat_map(|row| row.callees().map(move |callee| (callee, row)));
    INDEX.iter().map(|&(callee, number)| (callee, &ROWS[usize::from(number)])).chain(added)
}
