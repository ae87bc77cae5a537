//! Finding a program's rows. The build script has compiled them from `catalogue/programs/`.

use std::borrow::Cow;

use super::Handler;
use crate::model::program::{ByRole, Row, Words};

include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// The rows that list `name`, in order.
pub(super) fn rows(name: &str) -> impl Iterator<Item = &'static Row> {
    let numbers = INDEX.binary_search_by_key(&name, |(name, _)| name).map_or(&[][..], |at| INDEX[at].1);
    numbers.iter().map(|&number| &ROWS[usize::from(number)].0)
}
