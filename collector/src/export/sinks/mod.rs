//! The receivers. Each takes pieces that can be put end to end in any number.

mod delivery;
mod endpoint;
mod file;
mod otlp;
mod spans;
mod splunk;

pub(super) use delivery::Delivery;

use super::entry::Entry;
use super::settings::{Destination, Export, Format};
use super::turns::Turns;
use super::window::Window;
use crate::outbound::Failure;
use crate::worker::Timekeeper;

pub(super) struct Sink {
    format: Format,
    receiver: Receiver,
}

enum Receiver {
    Otlp(otlp::Otlp),
    Splunk(splunk::Splunk),
    File(file::Files),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Signal {
    Logs,
    Traces,
}

/// What a receiver made of one request.
enum Answer {
    Taken {
        but_for: i64,
    },
    /// It objects to the size, or to something in it.
    Refused(String),
}

impl Sink {
    pub fn new(export: &Export, timekeeper: &Timekeeper) -> anyhow::Result<Self> {
        let receiver = match export.destination.clone() {
            Destination::Otlp { endpoint, traces } => {
                Receiver::Otlp(otlp::Otlp::new(endpoint, traces))
            }
            Destination::Splunk { endpoint, index, sourcetype } => {
                Receiver::Splunk(splunk::Splunk::new(endpoint, index, sourcetype)?)
            }
            Destination::File(folder) => {
                Receiver::File(file::Files::new(folder, &export.name, timekeeper.clone()))
            }
        };
        Ok(Self { format: export.format, receiver })
    }

    fn encode(&self, entry: &Entry, turns: &Turns) -> Vec<u8> {
        let json = entry.json(self.format);
        match &self.receiver {
            Receiver::Otlp(otlp) => otlp.log(entry, json, turns),
            Receiver::Splunk(splunk) => splunk.event(entry, &json, self.format),
            Receiver::File(_) => (json + "\n").into_bytes(),
        }
    }

    /// Encodes the window as a delivery would, and sends nothing.
    pub fn rehearse(&self, window: &Window) {
        window.entries.iter().for_each(|entry| drop(self.encode(entry, &window.turns)));
        if self.takes_traces() {
            spans::of(window).for_each(drop);
        }
    }

    fn takes_traces(&self) -> bool {
        matches!(&self.receiver, Receiver::Otlp(otlp) if otlp.traces)
    }

    async fn send(&self, signal: Signal, body: Vec<u8>) -> Result<Answer, Failure> {
        match &self.receiver {
            Receiver::Otlp(otlp) => otlp.send(signal, body).await,
            Receiver::Splunk(splunk) => splunk.send(body).await,
            Receiver::File(files) => files.append(body).await,
        }
    }
}
