//! `kafspan` without mimalloc, whose heap valgrind cannot follow.

fn main() -> std::process::ExitCode {
    kafspan::cli::run()
}
