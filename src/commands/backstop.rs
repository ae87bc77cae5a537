//! Turns a panic, a crash or a hang of the hook into a deny.
#![allow(unsafe_code, reason = "signal handlers, and leaving while another thread is stuck in the kernel")]

use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

use libc::{c_int, c_void};

use crate::clients::{BLOCK, Client, Reply};
use crate::model::limits::{DEADLINE, Exceeded};
use crate::model::verdict::Finding;

const UNSETTLED: u8 = u8::MAX;
const OUR_FAULT: &str = "try a simpler command, and tell the user that the guard failed on this one.";
const CRASHED: &str = "Blocked by policy [guard.error]: Stanchion crashed, or ran out of memory.\n  instead: try a simpler command.\n";
const STACK: usize = 128 << 10;

/// The exit code, once the client has been answered. Nothing that goes wrong afterwards changes it.
static SETTLED: AtomicU8 = AtomicU8::new(UNSETTLED);
/// The client that `--client` names and, once the payload has told, the one that has sent it. Each has its reply to a
/// crash ready, because a signal handler cannot build one.
static LISTENERS: [OnceLock<(Client, Reply)>; 2] = [const { OnceLock::new() }; 2];

#[repr(align(16384))]
struct Stack([u8; STACK]);

/// For the signal handler and for the watchdog. Being static, they cost nothing until they are touched.
static mut STACKS: [Stack; 2] = [const { Stack([0; STACK]) }; 2];

pub fn arm() {
    std::panic::set_hook(Box::new(|panic| {
        refuse(&Finding::failure("guard.error", &format!("Stanchion {panic}"), OUR_FAULT));
    }));
    // SAFETY: all-zero is valid for these C structures. Each stack has one user, since the hook is armed once.
    // The handler only reads atomics and calls `write` and `_exit`, which are async-signal-safe.
    unsafe {
        let handler_stack =
            libc::stack_t { ss_sp: (&raw mut STACKS[0].0).cast(), ss_flags: 0, ss_size: STACK };
        libc::sigaltstack(&handler_stack, null_mut());
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (on_crash as *const () as usize, libc::SA_ONSTACK);
        for signal in [libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS] {
            libc::sigaction(signal, &action, null_mut());
        }

        // A look-up on a hung mount is deaf to an alarm, so this takes a thread. One from `std` would set up
        // its own heap and signal stack, which is a tenth of the hook's life.
        let (mut thread, mut attributes) = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstack(&mut attributes, (&raw mut STACKS[1].0).cast(), STACK);
        // Where the user may start no more threads, only the client's timeout bounds the call.
        libc::pthread_create(&mut thread, &attributes, watch, null_mut());
    }
}

/// From now on, a failure is told in this client's form.
pub fn answer_as(client: Client) {
    if let Some(free) = LISTENERS.iter().find(|listener| listener.get().is_none()) {
        let _ = free.set((client, client.refuse(CRASHED.to_owned())));
    }
}

fn listener() -> Option<&'static (Client, Reply)> {
    LISTENERS.iter().rev().find_map(OnceLock::get)
}

pub fn settle(code: u8) -> u8 {
    SETTLED.store(code, Ordering::SeqCst);
    code
}

extern "C" fn on_crash(_: c_int) {
    leave(listener().map_or("", |(_, reply)| &reply.stdout), CRASHED);
}

extern "C" fn watch(_: *mut c_void) -> *mut c_void {
    std::thread::sleep(DEADLINE);
    let instead = "keep clear of the paths in this call, and tell the user.";
    refuse(&Finding::failure("guard.limit", &Exceeded::Deadline.to_string(), instead))
}

fn refuse(finding: &Finding) -> ! {
    let reply = listener().map_or(Client::default(), |(client, _)| *client).refuse(finding.to_string());
    leave(&reply.stdout, &reply.stderr)
}

fn leave(stdout: &str, stderr: &str) -> ! {
    let settled = SETTLED.load(Ordering::SeqCst);
    // SAFETY: the pointers and lengths are those of live strings.
    unsafe {
        if settled == UNSETTLED {
            libc::write(libc::STDERR_FILENO, stderr.as_ptr().cast(), stderr.len());
            libc::write(libc::STDOUT_FILENO, stdout.as_ptr().cast(), stdout.len());
        }
        libc::_exit(if settled == UNSETTLED { BLOCK } else { settled }.into())
    }
}
