//! The `cohortde` command.

fn main() -> std::process::ExitCode {
    cohortde_cli::main(std::env::args_os()).into()
}
