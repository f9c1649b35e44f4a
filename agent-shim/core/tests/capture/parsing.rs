use hooktrail_core::capture::{Capture, parse};
use serde_json::{Value, json};

use crate::{github_token, policy};

#[test]
fn odd_strings_and_numbers_are_mended() {
    let input = b"\xef\xbb\xbf {\"a\":\"\xff\0\n\\ud800 \\ud83d\\ude00\\u00e9\\q\",\"b\":[1e999,-2,null]}\r\n";
    let expected = json!({"a": "\u{fffd}\0\n\u{fffd} 😀é\\q", "b": ["1e999", -2, null]});
    assert_eq!(parse(input).unwrap(), expected);
}

#[test]
fn any_depth_is_cut_to_what_a_record_can_hold() {
    for depth in [60, 100_000] {
        for (open, close) in [("[", "]"), ("{\"a\":", "}")] {
            let deep = format!("{}1{}", open.repeat(depth), close.repeat(depth));
            let event =
                parse(format!("{{\"tool_input\":{deep},\"session_id\":\"s1\"}}").as_bytes());
            let body = Capture::new(&policy("")).event(event.unwrap()).into_parts().0;
            let record: Value = serde_json::from_str(&json!({ "body": body }).to_string()).unwrap();
            assert_eq!(record["body"]["session_id"], "s1");
            assert!(record.to_string().contains("[cut: "));
        }
    }
}

#[test]
fn a_flood_of_values_costs_no_id_and_no_command() {
    let flood = "0,".repeat(150_000);
    let input =
        format!(r#"{{"tool_input":{{"a":[{flood}0],"b":1,"command":"ls"}},"session_id":"s1"}}"#);
    let event = parse(input.as_bytes()).unwrap();
    assert_eq!(
        (&event["tool_input"]["command"], &event["session_id"]),
        (&json!("ls"), &json!("s1"))
    );
    assert!(event["tool_input"]["a"].as_array().unwrap().len() <= 100_000);
}

#[test]
fn a_key_that_serde_json_reserves_does_not_spoil_the_record() {
    let event = parse(br#"{"tool_input":{"$serde_json::private::RawValue":1}}"#).unwrap();
    let line = Capture::new(&policy("")).event(event).value().to_string();
    assert!(serde_json::from_str::<Value>(&line).is_ok(), "{line}");
}

#[test]
fn an_error_names_the_cause_and_the_place() {
    for (input, expected) in [
        ("", "the input is empty at byte 0"),
        ("[1]", "expected a JSON object at byte 0"),
        ("{\"a\":\"hidden", "the input ends early at byte 12"),
        ("{\"a\":hidden}", "expected a value at byte 11"),
        ("{} {}", "more follows the object at byte 3"),
    ] {
        assert_eq!(parse(input.as_bytes()).unwrap_err().to_string(), expected);
    }
}

#[test]
fn unparsed_input_is_redacted_before_it_is_cut() {
    let excerpt = |config: &str, input: &str| {
        let error = parse(input.as_bytes()).unwrap_err();
        let body = Capture::new(&policy(config)).unparsed(input.as_bytes(), &error).into_parts().0;
        assert_eq!(body["bytes"], input.len());
        body["excerpt"].as_str().unwrap().to_owned()
    };
    let input = format!(
        "{{\"prompt\":\"PASSWORD=\\\"otter42\\\"{}\\n{} and on",
        " ".repeat(1990),
        github_token()
    );
    let text = excerpt("", &input);
    assert!(
        text.contains("[cut: ") && !text.contains("otter42") && !text.contains("ghp_"),
        "{text}"
    );
    assert_eq!(excerpt("level = 'facts'", &input), "[withheld: policy]");
    assert_eq!(
        excerpt("", "{\"file_path\":\"/a/.env\",\"content\":\"A=b"),
        "[withheld: credential file]"
    );
}
