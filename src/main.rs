fn main() -> std::process::ExitCode {
    otelsync::main()
}
