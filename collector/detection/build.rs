//! Lists the catalogue's files, so that a new one is embedded without being named anywhere.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=rules");

    let mut entries = Vec::new();
    for tactic in fs::read_dir("rules")? {
        let tactic = tactic?;
        if !tactic.path().is_dir() {
            continue;
        }
        for file in fs::read_dir(tactic.path())? {
            let file = file?;
            if file.path().extension().is_some_and(|extension| extension == "yml") {
                let name =
                    format!("{}/{}", tactic.file_name().display(), file.file_name().display());
                let path = std::path::absolute(file.path())?;
                entries.push(format!("({name:?}, include_str!({path:?})),"));
            }
        }
    }
    entries.sort();

    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(folder.join("catalogue.rs"), format!("&[{}]", entries.join("\n")))
}
