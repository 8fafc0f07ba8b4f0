fn main() -> std::process::ExitCode {
    ophid::main()
}
