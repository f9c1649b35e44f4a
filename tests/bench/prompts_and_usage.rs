//! The pages about permission prompts and tokens, after a month of a large company's work.

use hooktrail::base::clock::{self, DAY_US, HOUR_US, SECOND_US};
use hooktrail_core::wire::usage_key;
use hooktrail_tests::{Collector, Engine, event, record};
use serde_json::{Value, json};

use crate::collector::time_of;
use crate::followers;
use crate::load::DEVICES;
use crate::report::{self, Target};

const WORKING_DAYS: i64 = 20;
const HOURS_A_DAY: i64 = 4;
const MODELS: [&str; 2] = ["large", "small"];
const COMMANDS: [&str; 5] = ["cargo test", "npm run", "git push origin", "make", "docker logs"];

pub async fn measure(engine: Engine) {
    report::heading(&format!("{engine:?}, a month of {DEVICES} people"));
    let collector = Collector::start(engine).await;
    for person in 0..DEVICES {
        let device = collector.device(&format!("user{person}"), "laptop").await;
        device.send(&month_of(person)).await;
    }
    followers::catch_up(&collector).await;

    for (what, path) in [
        ("Usage", "/usage?range=30d"),
        ("Permission prompts", "/permission-prompts?range=30d"),
        ("The calls that a rule would deny", "/api/v1/tool-calls?q=would_deny:%22Bash(make+*)%22"),
    ] {
        let seconds = time_of(&collector, path, 3).await / 1e3;
        report::row(what, seconds, " s", Target::AtMost(2.0), "");
    }
}

/// A session a day, and a turn an hour. In every other turn the person is asked.
fn month_of(person: usize) -> Vec<Value> {
    let (now_us, mut records) = (clock::now_us(), Vec::new());
    for day in 1..=WORKING_DAYS {
        let session = format!("{person}-{day}");
        for hour in 0..HOURS_A_DAY {
            let mut turn = tokens(&session, hour, person);
            if hour % 2 == 0 {
                let command = COMMANDS[(person + day as usize) % COMMANDS.len()];
                turn.extend(approved_call(&session, hour, &format!("{command} part-{day}")));
            }

            let start_us = now_us - day * DAY_US + hour * HOUR_US;
            for (step, record) in (0..).zip(&mut turn) {
                record["time_us"] = (start_us + step * 5 * SECOND_US).into();
            }
            records.extend(turn);
        }
    }
    records
}

fn tokens(session: &str, hour: i64, person: usize) -> Vec<Value> {
    let mut prompt = event(session, "UserPromptSubmit", json!({"prompt": "Go on"}));
    prompt["repository"] = json!({"remote": format!("git.example.com/team/{}", person % 100)});

    let used = MODELS.map(|model| {
        let id = usage_key(&format!("{session}-{hour}-{model}"));
        let requests = json!([{"id": id, "tokens": [900, 300, 40_000, 2_000, 0]}]);
        let body = json!({"model": model, "basis": "step", "requests": requests});
        record("usage", "claude-code", session, body)
    });
    [prompt].into_iter().chain(used).collect()
}

fn approved_call(session: &str, hour: i64, command: &str) -> [Value; 3] {
    let asked = json!({"tool_name": "Bash", "tool_input": {"command": command}});
    let mut call = asked.clone();
    call["tool_use_id"] = format!("call-{hour}").into();
    call["duration_ms"] = 500.into();
    [
        event(session, "PreToolUse", call.clone()),
        event(session, "PermissionRequest", asked),
        event(session, "PostToolUse", call),
    ]
}
