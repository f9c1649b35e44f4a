//! The lines that enrol a machine, as the first start prints them and the pages show them.

use askama::Template;

use super::folder::{self, System};
use crate::web::{Site, is_on_loopback};

const HOW_TO_ADD: &str = "Set `shim_dir` to a folder with a release's files, or run \
    `deploy/build-release` in the checkout. Only a Mac builds the shim for macOS.";

/// A plain `sh` would succeed with no script, as when the collector is down or `curl` is missing.
const RUN_OR_FAIL: &str = r#"sh -c 'eval "$(cat)"; exit 1' sh"#;

#[derive(Template)]
#[template(path = "shims/enrolment.html")]
pub struct Enrolment {
    lines: Vec<Line>,
    /// Why some machines cannot use a line.
    limits: Vec<String>,
}

struct Line {
    /// Such as "On Linux".
    place: String,
    command: String,
}

impl Enrolment {
    pub fn new(site: &Site, token: &str) -> Self {
        let served = folder::shims(site.shim_dir.as_deref());
        let is_served = |system: &System| served.iter().any(|shim| shim.system == *system);
        let (present, lacking): (Vec<_>, Vec<_>) = System::ALL.into_iter().partition(is_served);
        let (windows, posix): (Vec<_>, Vec<_>) =
            present.into_iter().partition(|system| *system == System::Windows);

        let url = site.public_url.as_str();
        let is_local = is_on_loopback(url);
        let allow_http = if site.is_https() || is_local { "" } else { " --allow-http" };
        let options = |url: String| format!("--url {url} --token {token}{allow_http}");

        let mut lines = Vec::new();
        if !posix.is_empty() {
            let script = posix_word(&format!("{url}/install.sh"));
            let options = options(posix_word(url));
            lines.push(Line {
                place: format!("On {}", titles(&posix)),
                command: format!("curl -fsS {script} | {RUN_OR_FAIL} {options}"),
            });
        }
        if !windows.is_empty() {
            let script = powershell_word(&format!("{url}/install.ps1"));
            let options = options(powershell_word(url));
            let load = format!("[scriptblock]::Create((irm {script}))");
            lines.push(Line {
                place: "On Windows, in PowerShell".to_owned(),
                // Without `throw`, a script file goes on after a failed download, and exits 0.
                command: format!("& $(try {{ {load} }} catch {{ throw }}) {options}"),
            });
        }
        lines.push(Line {
            place: "Where the shim is installed already".to_owned(),
            command: format!("hooktrail-shim install {}", options(posix_word(url))),
        });

        let mut limits = Vec::new();
        if !lacking.is_empty() {
            limits
                .push(format!("This collector has no shim for {}. {HOW_TO_ADD}", titles(&lacking)));
        }
        if is_local {
            limits.push(
                "Only the collector's own machine reaches this address. For others, start it with \
                 `--listen` and `--public-url`."
                    .to_owned(),
            );
        }
        Self { lines, limits }
    }

    pub fn for_terminal(&self) -> String {
        let lines =
            self.lines.iter().map(|line| format!("{}:\n\n    {}\n\n", line.place, line.command));
        lines.chain(self.limits.iter().map(|limit| format!("{limit}\n"))).collect()
    }
}

fn titles(systems: &[System]) -> String {
    Vec::from_iter(systems.iter().map(|system| system.title())).join(" or ")
}

/// In quotes only where PowerShell needs them, as for the brackets of an IPv6 address.
fn powershell_word(text: &str) -> String {
    let is_plain =
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte));
    if is_plain { text.to_owned() } else { powershell_quoted(text) }
}

pub fn posix_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// For ASCII, such as an address. PowerShell takes typographic quotes for quotes too.
pub fn powershell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
