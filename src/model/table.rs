//! Looking a name up in a constant table, each of whose rows lists blank-separated names.

/// The rows of `$table` that list `$name` in their first field, or in the field `$names`.
///
/// Every table is searched for every command, so a [`hash_bits`] that the compiler works out rules most rows out.
macro_rules! rows {
    ($table:expr, $name:expr) => {
        $crate::model::table::rows!($table, 0, $name)
    };
    ($table:expr, $names:tt, $name:expr) => {{
        const HASH_BITS: [u64; $table.len()] = {
            let (mut sieves, mut at) = ([0; $table.len()], 0);
            while at < sieves.len() {
                sieves[at] = $crate::model::table::hash_bits($table[at].$names);
                at += 1;
            }
            sieves
        };
        let name: &str = $name;
        let wanted = $crate::model::table::hash_bits(name);
        let likely =
            HASH_BITS.iter().zip($table.iter()).filter(move |(hash_bits, _)| *hash_bits & wanted != 0);
        likely.map(|(_, row)| row).filter(move |row| $crate::model::strings::is_among(row.$names, name))
    }};
}
pub(crate) use rows;

/// One bit for each of the blank-separated `names`, chosen by its hash.
pub const fn hash_bits(names: &str) -> u64 {
    let (mut rest, mut hash, mut bits) = (names.as_bytes(), 0u32, 0);
    while let [byte, after @ ..] = rest {
        hash = if *byte == b' ' { 0 } else { (hash ^ *byte as u32).wrapping_mul(0x9E37_79B1) };
        if matches!(after, [] | [b' ', ..]) {
            bits |= 1 << (hash >> 26);
        }
        rest = after;
    }
    bits
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_that_lists_a_name_is_found() {
        const TABLE: &[(&str, u8)] = &[("rm  grm srm", 1), ("rmdir", 2), ("mv rm", 3)];
        let found = |name| Vec::from_iter(rows!(TABLE, name).map(|row| row.1));
        assert_eq!(
            [found("rm"), found("grm"), found("srm"), found("rmdir")],
            [&[1, 3][..], &[1], &[1], &[2]]
        );
        assert!(["", " ", "r", "mv rm"].into_iter().all(|name| found(name).is_empty()));
    }
}
