//! Gets one window to a receiver, in requests that it will take.
//!
//! A refused request is halved until the item at fault is alone. That item is offered once more
//! without its long texts. It is given up only if the receiver takes others, since one that refuses
//! everything is wrongly set up.

use std::collections::{HashSet, VecDeque};

use super::{Answer, Failure, Signal, Sink, spans};
use crate::export::entry::Entry;
use crate::export::window::Window;

/// Under the 1 MB that Splunk Cloud and nginx allow by default.
const MAX_REQUEST_BYTES: usize = 900_000;
const CUT_TEXT_BYTES: usize = 8_000;
/// With this many items refused and none taken, the rest of the window is not tried.
const MAX_REFUSALS_IN_VAIN: usize = 20;

/// It lasts until its window is committed, so that a further attempt repeats nothing.
#[derive(Default)]
pub(in crate::export) struct Delivery {
    taken: HashSet<(Signal, String)>,
    /// Items that the receiver said it had dropped from requests that it took.
    dropped: i64,
    /// An attempt had all its items refused, so it is not known whose fault that is.
    pub in_doubt: bool,
}

struct Piece<'a> {
    uid: String,
    bytes: Vec<u8>,
    /// What the piece can be made again from, with less text.
    whole: Option<&'a Entry>,
}

impl Delivery {
    /// Returns the number of items that the receiver will not have.
    pub async fn run(&mut self, sink: &Sink, window: &Window) -> Result<i64, Failure> {
        let logs = window.entries.iter().map(|entry| Piece {
            uid: entry.uid.clone(),
            bytes: sink.encode(entry, &window.turns),
            whole: Some(entry),
        });
        let mut refused = self.send(sink, window, Signal::Logs, logs.collect()).await?;
        if sink.takes_traces() {
            let spans = spans::of(window).map(|(uid, bytes)| Piece { uid, bytes, whole: None });
            refused += self.send(sink, window, Signal::Traces, spans.collect()).await?;
        }
        Ok(refused + self.dropped)
    }

    pub fn items_taken(&self) -> i64 {
        self.taken.iter().filter(|(signal, _)| *signal == Signal::Logs).count() as i64
    }

    async fn send(
        &mut self,
        sink: &Sink,
        window: &Window,
        signal: Signal,
        mut pieces: Vec<Piece<'_>>,
    ) -> Result<i64, Failure> {
        pieces.retain(|piece| !self.taken.contains(&(signal, piece.uid.clone())));
        let mut works = self.taken.iter().any(|(taken, _)| *taken == signal);
        let (mut requests, mut refusals) = (pack(pieces), Vec::new());
        let mut refused_in_vain = Vec::new();
        while let Some(mut request) = requests.pop_front() {
            let body: Vec<&[u8]> = request.iter().map(|piece| piece.bytes.as_slice()).collect();
            match (sink.send(signal, body.concat()).await?, request.as_mut_slice()) {
                (Answer::Taken { but_for }, _) => {
                    self.taken.extend(request.into_iter().map(|piece| (signal, piece.uid)));
                    self.dropped += but_for;
                    works = true;
                    // The receiver may have been put right since it refused these.
                    requests.extend(std::mem::take(&mut refused_in_vain));
                }
                (Answer::Refused(cause), [only]) => match only.whole.take() {
                    Some(whole) => {
                        let mut entry = whole.clone();
                        entry.cut_texts(CUT_TEXT_BYTES);
                        only.bytes = sink.encode(&entry, &window.turns);
                        // Last, so that no item loses its texts to a receiver that takes nothing.
                        requests.push_back(request);
                        refusals.push((cause, false));
                    }
                    None if works => refusals.push((cause, true)),
                    None => {
                        refused_in_vain.push(request);
                        refusals.push((cause, false));
                    }
                },
                (Answer::Refused(_), _) => {
                    requests.push_front(request.split_off(request.len() / 2));
                    requests.push_front(request);
                }
            }
            if !works && refusals.len() >= MAX_REFUSALS_IN_VAIN {
                break;
            }
        }
        match refusals.last() {
            Some((cause, _)) if !works => {
                self.in_doubt = true;
                Err(Failure::new(cause))
            }
            _ => Ok(refusals.iter().filter(|(_, for_good)| *for_good).count() as i64),
        }
    }
}

fn pack(pieces: Vec<Piece<'_>>) -> VecDeque<Vec<Piece<'_>>> {
    let (mut requests, mut bytes) = (VecDeque::<Vec<Piece>>::new(), 0);
    for piece in pieces {
        bytes += piece.bytes.len();
        match requests.back_mut() {
            Some(request) if bytes <= MAX_REQUEST_BYTES => request.push(piece),
            _ => {
                bytes = piece.bytes.len();
                requests.push_back(vec![piece]);
            }
        }
    }
    requests
}
