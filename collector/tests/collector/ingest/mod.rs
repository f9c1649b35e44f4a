//! What the collector takes, what it refuses, and what it promises with an acknowledgement.

mod batches;
mod lifecycle;
