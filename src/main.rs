//! The `stanchion` command.

fn main() -> std::process::ExitCode {
    stanchion::run()
}
