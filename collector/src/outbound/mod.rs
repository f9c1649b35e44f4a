//! How the collector calls other servers: alert channels, exports and the identity provider.
//!
//! No redirect is followed, since credentials would go along. No failure names a URL, a header or
//! what the server wrote, since any of them may be a secret.

mod client;
mod failure;
mod options;
mod retry;

pub use client::{Client, Reply};
pub use failure::Failure;
pub use options::{Authorities, Headers, Options};
pub use retry::{Backoff, Retry};
