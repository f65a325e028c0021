fn main() -> std::process::ExitCode {
    friday::cli::main()
}
