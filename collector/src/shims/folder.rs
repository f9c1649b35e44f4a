//! Which shims there are. It is asked anew each time, so adding one needs no restart.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};

pub const CHECKSUMS: &str = "SHA256SUMS";

const PROGRAM: &str = "hooktrail-shim";
const PROCESSORS: [&str; 2] = ["x86_64", "aarch64"];

/// How a shim's name ends. The first of each system is what `cargo build` makes there.
const ENDINGS: [(System, &str); 5] = [
    (System::Linux, "unknown-linux-gnu"),
    (System::Linux, "unknown-linux-musl"),
    (System::MacOs, "apple-darwin"),
    (System::Windows, "pc-windows-msvc.exe"),
    (System::Windows, "pc-windows-gnu.exe"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

impl System {
    pub const ALL: [Self; 3] = [Self::Linux, Self::MacOs, Self::Windows];

    pub fn title(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::MacOs => "macOS",
            Self::Windows => "Windows",
        }
    }
}

pub struct Shim {
    pub system: System,
    /// As in a release: `hooktrail-shim-TARGET`.
    pub name: String,
    pub path: PathBuf,
}

/// Those in the folder that is `set`, and by default those near this program.
pub fn shims(set: Option<&Path>) -> Vec<Shim> {
    match (set, std::env::current_exe()) {
        (Some(folder), _) => in_folder(folder),
        (None, Ok(program)) => near(&program),
        (None, Err(_)) => Vec::new(),
    }
}

fn in_folder(folder: &Path) -> Vec<Shim> {
    let all = ENDINGS.iter().flat_map(|&(system, ending)| {
        PROCESSORS.map(|processor| {
            let name = format!("{PROGRAM}-{processor}-{ending}");
            Shim { system, path: folder.join(&name), name }
        })
    });
    all.filter(|shim| shim.path.is_file()).collect()
}

/// Beside it, or else in `target/dist` if Cargo built it. Failing those, the shim that Cargo has
/// built or installed along with it serves for this system.
fn near(program: &Path) -> Vec<Shim> {
    let Some(beside) = program.parent() else { return Vec::new() };
    let target = beside.parent().filter(|above| above.ends_with("target"));
    let folders = [beside.to_owned()].into_iter().chain(target.map(|target| target.join("dist")));
    let released = folders.map(|folder| in_folder(&folder)).find(|shims| !shims.is_empty());
    let mut shims = released.unwrap_or_default();

    let own = ENDINGS.iter().find(|(system, _)| system.title().eq_ignore_ascii_case(OS));
    let path = beside.join(format!("{PROGRAM}{EXE_SUFFIX}"));
    if let Some(&(system, ending)) = own
        && path.is_file()
        && !shims.iter().any(|shim| shim.system == system && shim.name.contains(ARCH))
    {
        shims.push(Shim { system, name: format!("{PROGRAM}-{ARCH}-{ending}"), path });
    }
    shims
}
