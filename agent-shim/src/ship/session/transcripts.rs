//! Finds a session's transcripts, its subagents' too, and reads on in each.

use std::path::PathBuf;

use hooktrail_core::capture::Capture;
use hooktrail_core::dialects::{self, Installable};

use super::rows::Rows;
use super::{MAIN, SILENCE, Session};
use crate::clock;
use crate::machine::ThisMachine;
use crate::ship::Draft;
use crate::spool::Leads;

/// The transcripts of further subagents are not read.
const MAX_TRANSCRIPTS: usize = 2_000;

impl Session {
    pub(super) fn follow_transcripts(
        &mut self,
        dialect: &dyn Installable,
        subagent: Option<&str>,
        leads: &Leads,
    ) {
        let Some(subagent) = subagent.filter(|id| dialects::is_plain_name(id)) else {
            return self.follow(MAIN, leads.transcript.clone());
        };
        let beside = leads.transcript.as_deref();
        self.follow(
            subagent,
            beside.map(|path| dialect.subagent_transcript(&ThisMachine, path, subagent)),
        );
        self.follow(subagent, leads.subagent_transcript.clone());
    }

    /// A transcript that moves keeps its offset, which holds if the content is the same.
    fn follow(&mut self, key: &str, path: Option<PathBuf>) {
        let Some(path) = path else { return };
        let is_full = self.transcripts.len() >= MAX_TRANSCRIPTS;
        if is_full || self.transcript_paths().any(|followed| followed == path) {
            return;
        }
        let transcript = self.transcripts.entry(key.to_owned()).or_default();
        if path.is_file() || !transcript.path.is_file() {
            transcript.path = path;
        }
    }

    /// A subagent's file may come after its last event, and elsewhere than was expected.
    fn find_missing_transcripts(&mut self, dialect: &dyn Installable) {
        let Some(main) = self.transcripts.get(MAIN).map(|main| main.path.clone()) else { return };
        for (subagent, transcript) in &mut self.transcripts {
            if subagent != MAIN && transcript.is_unread() && !transcript.path.is_file() {
                let found = dialect.subagent_transcript(&ThisMachine, &main, subagent);
                if found != main && found.is_file() {
                    transcript.path = found;
                }
            }
        }
    }

    /// Adds what is new in the transcripts, and of the agent itself, to `draft`. Says whether there is more.
    pub fn read_transcripts(&mut self, id: &str, capture: &Capture, draft: &mut Draft) -> bool {
        let Some(dialect) = dialects::installable(&self.agent) else { return false };
        if clock::age(self.active_us) < SILENCE {
            self.find_missing_transcripts(dialect);
        }

        let mut transcripts = std::mem::take(&mut self.transcripts);
        let (mut more, mut subagents) = (false, Vec::new());
        for (key, transcript) in &mut transcripts {
            let (subagent, subagents) =
                (Some(key.as_str()).filter(|key| *key != MAIN), &mut subagents);
            let mut rows = Rows { session: self, id, subagent, subagents, dialect, capture, draft };
            // A file that cannot be read now is tried again when anything else happens.
            more |= transcript.read(&mut rows).unwrap_or(false);
        }
        self.transcripts = transcripts;

        let main = self.transcripts.get(MAIN).map(|transcript| transcript.path.clone());
        let leads = Leads { transcript: main, ..Leads::default() };
        for subagent in &subagents {
            self.follow_transcripts(dialect, Some(subagent), &leads);
        }
        self.report_status(dialect, id, capture, draft);
        more || !subagents.is_empty()
    }
}
