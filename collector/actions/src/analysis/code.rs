//! Code that is handed to an interpreter, as in `python -c`.
//!
//! It is not parsed. Its strings are found, and the text before each tells what becomes of it.

use super::Recorder;
use super::commands::locate;
use crate::Act;
use crate::hosts::scheme_of;
use crate::shell::Command;
use crate::shell::inline::{Literal, literals};

#[rustfmt::skip]
const FETCHERS: &[&str] = &[
    "urlopen", "urlretrieve", "requests.", "httpx.", "aiohttp", "urllib3", "fetch(", "axios", "http.get",
    "https.get", ").get(", ".request(", "Net::HTTP", "URI.open", "LWP", "HTTP::Tiny", "file_get_contents",
    "curl_init", "WebSocket", "read_csv(", "download", ".goto(", "connect(", "create_engine(",
];
const SENDERS: &[&str] = &[".post", ".put(", ".patch(", "data=", "body:", ".send"];
/// A string after one of these is a host.
#[rustfmt::skip]
const CONNECTORS: &[&str] = &[
    "connect((", "create_connection((", "HTTPConnection(", "HTTPSConnection(", "gethostbyname(",
    "TCPSocket.new(", "TCPSocket.open(", "fsockopen(",
];
const PRINTERS: &[&str] = &["print(", "console.log(", "puts", "print", "echo"];
const READERS: &[&str] =
    &["readFileSync(", "readFile(", "File.read(", "file_get_contents(", "read_csv("];
const WRITERS: &[&str] =
    &["writeFileSync(", "writeFile(", "appendFileSync(", "File.write(", "file_put_contents("];
const DELETERS: &[&str] = &["os.remove(", "os.unlink(", "rmtree(", "unlinkSync(", "rmSync("];

impl Recorder<'_> {
    pub(super) fn code(&mut self, command: &Command, code: &str) {
        let literals = literals(self.affordable(code));
        let has = |marks: &[&str]| {
            literals.iter().any(|literal| marks.iter().any(|mark| literal.before.contains(mark)))
        };
        let is_last = |marks: &[&str]| {
            literals.last().is_some_and(|last| marks.iter().any(|mark| last.after.contains(mark)))
        };
        let fetches = has(FETCHERS) || is_last(FETCHERS);
        let sends = has(SENDERS) || is_last(SENDERS);

        for Literal { before, text, after } in literals {
            let call = before.trim_end_matches(['f', 'r', 'b']).trim_end();
            let follows = |calls: &[&str]| calls.iter().any(|name| call.ends_with(name));

            if scheme_of(text).is_some() {
                if fetches && !follows(PRINTERS) {
                    self.contact(text, None, sends);
                }
            } else if follows(CONNECTORS) {
                let port = after
                    .trim_start_matches([',', ' '])
                    .split(|next: char| !next.is_ascii_digit())
                    .next();
                self.contact(text, port.and_then(|port| port.parse().ok()), sends);
            } else if call.ends_with('(')
                && self.budget.spend(command.folder.len())
                && let Some(path) = locate(self.place, command, text)
            {
                let is_opened = follows(&["open(", "open(os.path.expanduser("]);
                let mode = after.trim_start_matches([',', ' ', ')']).trim_start_matches("mode=");
                let opens_to_write =
                    mode.starts_with(['"', '\'']) && mode[1..].starts_with(['w', 'a', 'x']);

                if follows(WRITERS) || is_opened && opens_to_write || after.starts_with(").write_")
                {
                    self.add(Act::Write { path });
                } else if follows(READERS) || is_opened || after.starts_with(").read_") {
                    self.add(Act::Read { path });
                } else if follows(DELETERS) {
                    self.add(Act::Delete { path });
                }
            }
        }
    }
}
