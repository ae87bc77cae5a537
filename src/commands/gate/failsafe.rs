//! What becomes of a program at the gate when Stanchion panics or hangs.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::model::limits::Exceeded;

/// Whoever holds it decides how the process goes on.
static TURN: Mutex<()> = Mutex::new(());

/// Calls `give_up` with the cause after a panic and, if there is a `patience`, once that has run out.
pub fn arm(patience: Option<Duration>, give_up: impl Fn(&str) -> u8 + Copy + Send + Sync + 'static) {
    let end = move |cause: &str| std::process::exit(give_up(cause).into());
    std::panic::set_hook(Box::new(move |panic| end(&format!("Stanchion's gate {panic}"))));
    if let Some(patience) = patience {
        // A look-up on a hung mount is deaf to an alarm, so this takes a thread, where one can be had.
        let _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(patience);
            let _turn = hold();
            end(&Exceeded::Deadline.to_string())
        });
    }
}

/// Keeps the patience from running out, for work that must not be cut short.
pub fn hold() -> MutexGuard<'static, ()> {
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}
