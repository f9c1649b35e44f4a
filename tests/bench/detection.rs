//! The rate of detection with the catalogue alone, and with a large set of rules beside it.

use std::fmt::Write;
use std::time::Instant;

use fastrand::Rng;
use hooktrail::findings::{Findings, Settings};
use hooktrail::store::Store;
use hooktrail::worker::{Attempt, Follower, LogRange};
use serde_json::json;
use tempfile::TempDir;

use crate::report;

const GENERATED_RULES: usize = 1_400;
const ROUNDS: usize = 3;

/// `ingest` is the rate at which the store's records came in.
pub async fn measure(store: &Store, records: usize, ingest: f64) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("generated.yml"), generated_rules()).unwrap();
    let with_rules = serde_json::from_value(json!({"rules": [folder.path()]})).unwrap();

    let followers = [Settings::default(), with_rules].map(|settings| Findings {
        store: store.clone(),
        rules: settings.load_rules().unwrap().into(),
        settings,
    });
    let mut best = [0.0_f64; 2];
    for _ in 0..ROUNDS {
        for (follower, best) in followers.iter().zip(&mut best) {
            *best = best.max(rate(follower, records).await);
        }
    }

    let [alone, with_rules] = best;
    let from = format!("{alone:.0} and {ingest:.0} records a second");
    report::share("Detection with the catalogue, of ingest", alone / ingest, 100.0, &from);
    let from = format!("{with_rules:.0} records a second");
    report::share("With 1,400 more rules, of that", with_rules / alone, 70.0, &from);
}

/// Records a second. It rehearses, so that each round finds the database as it was.
async fn rate(follower: &Findings, records: usize) -> f64 {
    let (start, mut position) = (Instant::now(), 0);
    while let Some(range) = LogRange::new(position, records as i64) {
        let attempt = Attempt { follower: follower.name(), range, retry: false, rehearsal: true };
        position = follower.take_in(&attempt).await.unwrap();
    }
    records as f64 / start.elapsed().as_secs_f64()
}

/// Made-up rules in the usual shapes of process rules. All apply to the load's system. One in ten
/// names the program that the load runs, and one in a hundred has no literal text to be sifted by.
fn generated_rules() -> String {
    let mut random = Rng::with_seed(7);
    let mut word = || -> String { (0..random.usize(4..9)).map(|_| random.lowercase()).collect() };

    let mut rules = String::new();
    for number in 0..GENERATED_RULES {
        let image = if number % 10 == 0 { "/grep".to_owned() } else { format!("/{}", word()) };
        let words: Vec<String> = (0..2 + number % 9).map(|_| format!(" -{}", word())).collect();
        let pattern = format!(r"{}\s+\S+\.({}|{})$", word(), word(), word());

        let selection = match number % 7 {
            _ if number % 100 == 1 => json!({"CommandLine|re": r"[0-9a-f]{24}[+=]{2}\d"}),
            0 => {
                json!({"Image|endswith": [image, format!("/{}", word())], "CommandLine|contains": words})
            }
            1 => json!({"Image|endswith": image, "CommandLine|contains|all": words}),
            2 => json!({"CommandLine|contains": words}),
            3 => json!({"Image|endswith": image, "CommandLine|re": pattern}),
            4 => json!({"ParentImage|endswith": image, "CommandLine|contains|windash": words}),
            5 => json!({"CommandLine": format!("*{}*{}*", word(), word())}),
            _ => json!({"Image|endswith": image, "CommandLine|endswith": words}),
        };
        let rule = json!({
            "title": format!("Generated rule {number}"),
            "logsource": {"category": "process_creation", "product": "linux"},
            "detection": {
                "selection": selection,
                "filter": {"CurrentDirectory|startswith": format!("/opt/{}/", word())},
                "condition": "selection and not filter",
            },
        });
        let _ = writeln!(rules, "{rule}\n---");
    }
    rules
}
