//! The commands in these tests are only ever read as text.

mod catalogue;
mod correlations;
mod loading;
mod released;
mod sigma;

use std::sync::LazyLock;

use hooktrail_actions::{Request, Shell};
use hooktrail_detection::{Context, Detection, Loaded, Record, RuleSet, Source, Subject};
use serde_json::json;

const LINUX: &str = "/home/dev/shop";
const WINDOWS: &str = r"C:\Users\dev\shop";

static CATALOGUE: LazyLock<RuleSet> = LazyLock::new(|| rules(""));

fn load(text: &str) -> Loaded {
    RuleSet::from_sources(&[Source { name: "team.yml".to_owned(), text: text.to_owned() }])
}

fn rules(text: &str) -> RuleSet {
    let loaded = load(text);
    assert_eq!(loaded.errors, []);
    loaded.rules
}

fn detect<'set>(rules: &'set RuleSet, folder: &str, subject: Subject) -> Detection<'set> {
    let context = Context { session: "one", folder, ..Context::default() };
    rules.detect(&Record { id: 1, time_us: 0, context, subject })
}

/// In a Windows folder, the script is PowerShell.
fn run<'set>(rules: &'set RuleSet, folder: &str, text: &str) -> Detection<'set> {
    let shell = if folder == WINDOWS { Shell::PowerShell } else { Shell::Bash };
    let request = Request::Script { shell, text };
    detect(rules, folder, Subject::Call { request, input: &json!({"command": text}) })
}

fn signs(detection: &Detection) -> Vec<String> {
    detection.findings(|_| true).iter().map(|found| found.rule.sign.clone()).collect()
}
