//! The time of day. Only the ledger and grants depend on it; the analysis never does.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Milliseconds since 1970.
pub type Moment = u64;

pub const SECOND: u64 = 1000;
pub const DAY: u64 = 24 * 60 * 60 * SECOND;

pub fn now() -> Moment {
    of(SystemTime::now())
}

pub fn of(time: SystemTime) -> Moment {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

/// RFC 3339, in UTC.
pub fn show(moment: Moment) -> String {
    const END_OF_9999: Moment = 253_402_300_799 * SECOND;
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(moment.min(END_OF_9999))).to_string()
}

/// The date in UTC, such as `2026-01-05`.
pub fn day(moment: Moment) -> String {
    show(moment)[..10].to_owned()
}

/// A wait, rounded up to seconds if it is short and to minutes if it is not.
pub fn show_wait(milliseconds: u64) -> String {
    let seconds = milliseconds.div_ceil(SECOND);
    let rounded = if seconds > 600 { seconds.next_multiple_of(60) } else { seconds };
    humantime::format_duration(Duration::from_secs(rounded)).to_string()
}
