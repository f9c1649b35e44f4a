//! The tokens of a made-up session.

use hooktrail_core::wire::{
    MAX_USAGE_REQUESTS, ModelRequest, Tokens, Usage, UsageBasis, usage_key,
};

use super::dice::Dice;

/// What the agent sends with its first request.
const FIRST_CONTEXT: i64 = 14_000;

/// The requests of the turn that is running. Each reads from the cache what the last one had.
#[derive(Default)]
pub struct Meter {
    cached: i64,
    requests: Vec<(i64, ModelRequest)>,
}

impl Meter {
    pub fn ask_model(&mut self, dice: &mut Dice, time_us: i64) {
        let added = dice.around(if self.cached == 0 { FIRST_CONTEXT } else { 2_500 });
        let tokens = Tokens::from([dice.around(40), dice.around(450), self.cached, added, 0]);
        self.cached += added;

        let id = usage_key(&dice.hex(24));
        self.requests.push((time_us, ModelRequest { id, tokens, ..ModelRequest::default() }));
    }

    pub fn take(&mut self, model: &str, time_us: i64) -> Usage {
        let request = |(asked_us, request): (i64, ModelRequest)| ModelRequest {
            ago_ms: ((time_us - asked_us) / 1_000).try_into().unwrap_or(0),
            ..request
        };
        Usage {
            model: model.to_owned(),
            basis: UsageBasis::Step,
            thread: None,
            subagent: None,
            requests: self.requests.drain(..).take(MAX_USAGE_REQUESTS).map(request).collect(),
        }
    }
}
