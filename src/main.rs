//! The `laneway` command.

fn main() -> std::process::ExitCode {
    laneway::cli::main()
}
