//! Synthetic records of 1.6 kB on average: for each call, PreToolUse, a wrapped hook's run and
//! PostToolUse, with a prompt and a Stop around every ten calls.

use std::collections::VecDeque;
use std::fmt::Write;

use fastrand::Rng;
use serde_json::{Value, json};

const CALLS_A_TURN: usize = 10;
const TURNS_A_SESSION: usize = 20;
const HOOKS: [&str; 6] =
    ["guard.sh", "policy.py", "secrets.sh", "audit.js", "paths.sh", "licence.sh"];

/// Lines of made-up code. A few words are common and most are rare, as in real text.
pub struct Text {
    lines: Vec<String>,
}

impl Text {
    pub fn new() -> Self {
        const SHAPES: [&str; 6] = [
            "    let @ = self.@(&@)?;",
            "    if not @.@:",
            "        return @(@, @)",
            "src/@/@.rs:12:    pub fn @(&self) {",
            "  const @ = await @.@();",
            "test @::@ ... ok",
        ];
        let mut random = Rng::with_seed(1);
        let mut word =
            |_| (0..random.usize(2..5)).map(|_| syllable(&mut random)).collect::<String>();
        let words: Vec<String> = (0..5_000).map(&mut word).collect();
        let line = |_| {
            let pieces = SHAPES[random.usize(..SHAPES.len())].split('@').enumerate();
            pieces.fold(String::new(), |mut line, (index, piece)| {
                if index > 0 {
                    line += &words[(words.len() as f64).powf(random.f64().powi(2)) as usize - 1];
                }
                line + piece
            })
        };
        Self { lines: (0..100_000).map(line).collect() }
    }

    pub fn some(&self, random: &mut Rng, bytes: usize) -> String {
        let mut text = String::with_capacity(bytes + 100);
        while text.len() < bytes {
            let _ = writeln!(text, "{}", self.lines[random.usize(..self.lines.len())]);
        }
        text
    }
}

fn syllable(random: &mut Rng) -> &'static str {
    let syllables = ["re", "con", "ter", "in", "pa", "tion", "de", "ser", "al", "com", "or", "le"];
    syllables[random.usize(..syllables.len())]
}

/// Mostly searches, with enough files, packages and hosts that some are common and some rare.
fn command(random: &mut Rng, text: &Text) -> String {
    let number = 20_000_f64.powf(random.f64()) as usize;
    match random.u32(..100) {
        0..2 => format!("npm install package-{number}"),
        2..4 => format!("curl -s https://host-{number}.example.com/status"),
        4..14 => format!("sed -n 1,200p src/module-{number}.rs"),
        _ => format!("grep -rn '{}' src", text.some(random, 1).trim()),
    }
}

/// One developer's endless work.
pub struct Developer {
    random: Rng,
    session_id: String,
    turns: usize,
    waiting: VecDeque<(&'static str, Value)>,
}

impl Developer {
    pub fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            session_id: String::new(),
            turns: 0,
            waiting: VecDeque::new(),
        }
    }

    pub fn next_record(&mut self, text: &Text, time_us: i64) -> String {
        if self.waiting.is_empty() {
            self.plan_turn(text);
        }
        let (kind, body) = self.waiting.pop_front().unwrap();
        let session_id = &self.session_id;
        format!(
            r#"{{"kind":"{kind}","time_us":{time_us},"agent":"claude-code","session_id":"{session_id}","project":"shop","cost_us":310,"body":{body}}}"#
        )
    }

    fn uuid(&mut self) -> String {
        let digits = format!("{:032x}", self.random.u128(..));
        [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
    }

    fn plan_turn(&mut self, text: &Text) {
        if self.turns.is_multiple_of(TURNS_A_SESSION) {
            self.session_id = self.uuid();
        }
        self.turns += 1;
        let prompt_id = self.uuid();
        let common = json!({
            "session_id": self.session_id,
            "transcript_path": format!("/home/dev/.claude/projects/-home-dev-shop/{}.jsonl", self.session_id),
            "cwd": "/home/dev/shop", "prompt_id": prompt_id, "permission_mode": "default",
            "effort": {"level": "medium"}, "model": "claude-opus-5-6",
            "context_window": {"context_window_size": 1_000_000},
        });
        let event = |fields: Value| -> (&'static str, Value) {
            let mut body = common.clone();
            let Value::Object(fields) = fields else { unreachable!("events are objects") };
            body.as_object_mut().unwrap().extend(fields);
            ("event", body)
        };
        let random = &mut self.random;
        let prompt = text.some(random, 150);
        self.waiting
            .push_back(event(json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt})));
        for _ in 0..CALLS_A_TURN {
            let id: String =
                "toolu_01".chars().chain((0..22).map(|_| random.alphanumeric())).collect();
            let input = json!({"command": command(random, text)});
            let call = |name: &str| json!({"hook_event_name": name, "tool_name": "Bash", "tool_input": input, "tool_use_id": id});
            self.waiting.push_back(event(call("PreToolUse")));
            let (verdict, reason) = match random.u32(..100) {
                0..2 => ("block", Some("Destructive command")),
                2 => ("error", Some("jq: command not found")),
                _ => ("none", None),
            };
            let hook = HOOKS[random.usize(..HOOKS.len())];
            let run = json!({
                "name": hook, "command": format!("$HOME/hooks/{hook}"), "hook_event_name": "PreToolUse",
                "tool_name": "Bash", "tool_use_id": id, "duration_us": 2_000.0_f64.powf(1.0 + random.f64() * 0.7) as u64,
                "exit_code": 0, "verdict": verdict, "reason": reason, "rewrites": false, "halts": false,
            });
            self.waiting.push_back(("hook-run", run));
            if verdict != "block" {
                let mut after = call("PostToolUse");
                let bytes = random.usize(100..5_400);
                after["tool_response"] = json!({"stdout": text.some(random, bytes), "stderr": "", "interrupted": false, "isImage": false});
                after["duration_ms"] = random.u32(5..2_000).into();
                self.waiting.push_back(event(after));
            }
        }
        let message = text.some(random, 300);
        self.waiting.push_back(event(
            json!({"hook_event_name": "Stop", "last_assistant_message": message}),
        ));
    }
}
