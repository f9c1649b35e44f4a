fn main() -> std::process::ExitCode {
    hooktrail_shim::main()
}
