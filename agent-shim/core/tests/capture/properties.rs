//! Seeded. Set `PROPTEST_CASES` and `PROPTEST_RNG_SEED` for a longer search.

use hooktrail_core::capture::{Capture, Origin, parse};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{call, github_token, policy, random, samples};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    " ", "\n", "\r\n", "\"", "'", "\\", "\\\"", "=", ":", ": ", ";", "&", "|", "$", "$(", "`", "(", ")",
    "{", "}", "[", "]", "<", ">", ",", ".", "-", "@", "/", "é", "→", "密", "\u{1b}[0m", "\0", "password",
    "token", "key", "Cookie: ", "://", "curl -u ", "echo ", "<<", "data:", "[redacted:token]", "[cut: 1 bytes]",
    "[withheld: policy]", "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "abc123", "1",
    "*** Begin Patch\n", "\n*** Add File: .env\n", ".env:", "Exit code 1", "Stop hook error: [", "]: ",
];
#[rustfmt::skip]
const KEYS: &[&str] = &[
    "tool_input", "tool_response", "tool_calls", "command", "content", "stdout", "lines", "prompt",
    "password", "name", "value", "error", "session_id", "file_path", "other",
];
const CONFIGS: &[&str] = &[
    "",
    "level = 'facts'",
    "level = 'inputs'\ncredential_files = 'withhold'",
    "max_output_bytes = 256\nmax_input_bytes = 256\nmax_command_bytes = 256",
    "mask_emails = true\nmask_cards = true\n[[pattern]]\nname = 'a'\nregex = 'c[0-9]+'",
];

/// Samples, pieces of syntax and secrets, cut and joined at random.
fn text() -> impl Strategy<Value = String> + Clone {
    let samples = samples::templates().map(|(_, template)| samples::fill(&template, |it| it));
    let sample = select(samples.chain([github_token(), random("line", 64)]).collect::<Vec<_>>());
    let part = (sample.clone(), 0..40_usize, 0..80_usize)
        .prop_map(|(sample, skip, take)| sample.chars().skip(skip).take(take).collect());
    let piece = prop_oneof![5 => select(PIECES).prop_map(String::from), 1 => sample, 1 => part];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

fn value() -> impl Strategy<Value = Value> {
    let leaf =
        prop_oneof![6 => text().prop_map(Value::from), 1 => any::<i64>().prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 4, |inner| {
        let fields = prop::collection::vec((select(KEYS), inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            fields.prop_map(Value::from_iter),
        ]
    })
}

pub fn seeded() -> ProptestConfig {
    let config = ProptestConfig::default();
    let rng_seed =
        if config.rng_seed == RngSeed::Random { RngSeed::Fixed(4) } else { config.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..config }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_second_pass_over_a_call_changes_nothing(
        text in text(),
        config in select(CONFIGS),
        path in select(&["a.txt", ".env", "a.conf"][..]),
        tool in select(&["Bash", "apply_patch"][..]),
    ) {
        let capture = Capture::new(&policy(config));
        let input = json!({"command": text, "file_path": path, "content": text});
        let once = capture.event(call(tool, input, json!(text))).into_parts().0;
        prop_assert_eq!(capture.event(once.clone()).into_parts().0, once);
    }

    #[test]
    fn any_shape_gives_valid_json_that_a_second_pass_leaves(value in value(), config in select(CONFIGS)) {
        let capture = Capture::new(&policy(config));
        for redact in [Capture::event, |capture: &Capture, value| capture.evidence(value, Origin::default())] {
            let line = redact(&capture, value.clone()).value().to_string();
            let once: Value = serde_json::from_str(&line).unwrap();
            prop_assert_eq!(redact(&capture, once.clone()).into_parts().0, once);
        }
    }

    #[test]
    fn a_token_goes_whatever_is_round_it(before in text(), after in text(), config in select(CONFIGS)) {
        let token = format!("ghp_{}", random("planted", 36));
        let text = format!("{before} {token} {after}");
        let event = call("Bash", json!({ "command": text }), json!(text));
        let result = Capture::new(&policy(config)).event(event).value().to_string();
        prop_assert!(!result.contains(&token[30..]));
    }

    #[test]
    fn the_lenient_reader_agrees_with_serde_json(value in value()) {
        let event = json!({ "a": value });
        // A NUL after the object sends it down the slow path.
        prop_assert_eq!(parse(format!("{event:#}\0").as_bytes()).unwrap(), event);
    }

    #[test]
    fn damaged_input_is_read_or_reported(value in value(), at: usize, byte: u8, cut: bool) {
        let mut input = json!({ "a": value }).to_string().into_bytes();
        let at = at % input.len();
        if cut { input.truncate(at) } else { input[at] = byte }
        let capture = Capture::new(&policy(""));
        let body = parse(&input).map_or_else(|it| capture.unparsed(&input, &it), |it| capture.event(it));
        prop_assert!(serde_json::from_str::<Value>(&body.value().to_string()).unwrap().is_object());
    }
}
