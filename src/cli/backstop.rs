//! Turns a panic, an abort or a hang of the hook into a deny.
#![allow(unsafe_code, reason = "signal handlers, and leaving while another thread is stuck in the kernel")]

use std::sync::atomic::{AtomicU8, Ordering};

use crate::client::BLOCK;
use crate::limits::{DEADLINE, Exceeded};
use crate::verdict::Finding;

const UNSETTLED: u8 = u8::MAX;
const OUR_FAULT: &str = "try a simpler command, and tell the user that the guard failed on this one.";

/// The exit code, once the client has been answered. Nothing that goes wrong afterwards changes it.
static SETTLED: AtomicU8 = AtomicU8::new(UNSETTLED);

pub fn arm() {
    std::panic::set_hook(Box::new(|panic| {
        leave(&Finding::failure("guard.error", &format!("Stanchion {panic}"), OUR_FAULT).to_string());
    }));
    // Running out of stack or memory ends in SIGABRT.
    extern "C" fn on_abort(_: libc::c_int) {
        leave(
            "Blocked by policy [guard.error]: Stanchion ran out of memory or stack.\n  instead: try a simpler command.\n",
        );
    }
    // SAFETY: the handler only reads an atomic and calls `write` and `_exit`, which are async-signal-safe.
    unsafe {
        libc::signal(libc::SIGABRT, on_abort as *const () as libc::sighandler_t);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    // A look-up on a hung mount is deaf to signals, so an alarm would never be heard.
    let watchdog = std::thread::Builder::new().stack_size(64 << 10).spawn(|| {
        std::thread::sleep(DEADLINE);
        let instead = "keep clear of the paths in this call, and tell the user.";
        leave(&Finding::failure("guard.limit", &Exceeded::Deadline.to_string(), instead).to_string());
    });
    if let Err(error) = watchdog {
        tracing::warn!(%error, "no watchdog; only the client's timeout bounds this call");
    }
}

pub fn settle(code: u8) -> u8 {
    SETTLED.store(code, Ordering::SeqCst);
    code
}

fn leave(message: &str) -> ! {
    let settled = SETTLED.load(Ordering::SeqCst);
    // SAFETY: the pointer and length are those of a live string.
    unsafe {
        if settled == UNSETTLED {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        }
        libc::_exit(if settled == UNSETTLED { BLOCK } else { settled }.into())
    }
}
