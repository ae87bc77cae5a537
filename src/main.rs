//! The `stanchion` command.
//!
//! Rust's own entry point reads `/proc/self/maps` to report stack overflows, which costs more than judging
//! a typical call. The hook has a handler of its own, so this enters from C.
#![no_main]
#![allow(unsafe_code, reason = "the C entry point")]

#[unsafe(no_mangle)]
extern "C" fn main() -> libc::c_int {
    // SAFETY: no other thread exists yet. A closed pipe must be an error that we see, and not the end.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    stanchion::run().into()
}
