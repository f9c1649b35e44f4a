//! The kinds of record. What is kept of one after its content has gone is its [`Facts`].

pub use hooktrail_core::dialects::{DecidedBy, Decision, Ending, Facts, RunFacts, Signal};
use hooktrail_core::words;

words! {
    pub enum Kind {
        Event = "event",
        Transcript = "transcript",
        HookRun = "hook-run",
        /// What the shim saw of the running agent: an answer, a subagent, or its process.
        Status = "status",
        Otlp = "otlp",
        /// One call out of the event that ends a batch, which is stored too.
        ListedCall = "listed-call",
        /// The tokens of some requests to a model.
        Usage = "usage",
        /// Input that the shim could not parse.
        Unparsed = "unparsed",
        /// A device's count of the records that it gave up.
        Dropped = "dropped",
        /// What one file or folder configures for an agent.
        Inventory = "inventory",
        /// A line of a batch that was no record.
        Malformed = "malformed",
        /// A kind from a newer shim.
        Other = "other",
        /// Something done to or by the collector.
        Audit = "audit",
    }
}
