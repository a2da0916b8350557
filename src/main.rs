mod allocator;

fn main() -> std::process::ExitCode {
    kafspan::cli::run()
}
