//! The `stanchion` command.
//!
//! Rust's own entry point reads `/proc/self/maps` to report stack overflows, which costs more than judging
//! a typical call. The hook has a handler of its own, so this enters from C.
#![no_main]
#![allow(unsafe_code, reason = "the C entry point")]

#[unsafe(no_mangle)]
extern "C" fn main() -> libc::c_int {
    stanchion::run().into()
}
