//! A hook's time is mostly that of starting a process. With glibc, a good part is saved by
//! loading no libgcc_s and by skipping Rust's own start-up, which parses /proc/self/maps.
#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod quick_start {
    #[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
    unsafe extern "C" {}

    /// A static glibc asks /proc for the program's folder at each start, only to find libraries
    /// beside it, and this program loads none. The answer is glibc's own for "unknown".
    #[unsafe(no_mangle)]
    extern "C" fn __wrap__dl_get_origin() -> *const std::ffi::c_char {
        std::ptr::without_provenance(usize::MAX)
    }

    #[unsafe(no_mangle)]
    extern "C" fn main() -> std::ffi::c_int {
        hooktrail_shim::stand_in_for_runtime();
        std::process::exit(std::panic::catch_unwind(hooktrail_shim::main).unwrap_or(1).into())
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> std::process::ExitCode {
    hooktrail_shim::main().into()
}
