//! With glibc, links the shim statically, at a fixed address, and with a hook's code side by side.
//! With no loader and nothing to relocate, a hook starts about as fast as `cat`, and the file runs on
//! any Linux. Cargo has no such setting for one package, and this way `cargo install` gives it too.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The compiler asks for each of these as a shared library. A linker script of that name answers
/// with the archives.
const STAND_INS: [(&str, &str); 3] = [
    ("libc.so", "GROUP(-l:libc.a -lgcc_eh -lgcc)"),
    ("libm.so", "INPUT(-l:libm.a)"),
    ("libgcc_s.so", "INPUT(-lgcc_eh)"),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=hook-layout.ld");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" || env::var("CARGO_CFG_TARGET_ENV")? != "gnu" {
        return Ok(());
    }

    link_with("-no-pie");
    link_with(&format!("-T{}/hook-layout.ld", env::var("CARGO_MANIFEST_DIR")?));

    // Before 2.34, glibc had a library for threads, and loaded a module even to read /etc/hosts.
    if !linker_finds("libc.a") || linker_finds("libpthread.so") {
        println!(
            "cargo::warning=Hooks will start more slowly. A static shim needs glibc 2.34 or later \
             with its archives: Debian's libc6-dev, or Fedora's glibc-static."
        );
        return Ok(());
    }

    let folder = PathBuf::from(env::var("OUT_DIR")?);
    for (name, script) in STAND_INS {
        fs::write(folder.join(name), script)?;
    }
    link_with(&format!("-L{}", folder.display()));
    link_with("-static");
    // `main.rs` has what takes its place.
    link_with("-Wl,--wrap=_dl_get_origin");
    Ok(())
}

fn link_with(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}

fn linker_finds(file: &str) -> bool {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    let answer = Command::new(linker).arg(format!("-print-file-name={file}")).output();
    answer
        .is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_absolute())
}
