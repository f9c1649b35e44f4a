//! Stands between an agent and a hook, with a thread for each stream.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Instant;

use crate::platform::traffic::{CHUNK_BYTES, Ending, HEARTBEAT, Observer, Traffic, keep};

enum News {
    /// From stdin, stdout or stderr, by their numbers.
    Bytes(usize, Vec<u8>),
    Closed(usize),
    Ended(io::Result<ExitStatus>),
}

pub struct Relay {
    news: Receiver<News>,
    started: Instant,
    traffic: Traffic,
    open: [bool; 3],
}

impl Relay {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let started = Instant::now();
        let mut child: Child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (sender, news) = mpsc::channel();
        if let (Some(feed), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        {
            copy(0, io::stdin(), feed, sender.clone());
            copy(1, stdout, io::stdout(), sender.clone());
            copy(2, stderr, io::stderr(), sender.clone());
        }
        thread::spawn(move || sender.send(News::Ended(child.wait())));
        Ok(Self { news, started, traffic: Traffic::default(), open: [true; 3] })
    }

    /// Relays until the hook's own process has ended, and its streams have closed or gone quiet.
    pub fn run(&mut self, observer: &mut impl Observer) -> io::Result<(Ending, &Traffic)> {
        let status = loop {
            match self.news.recv_timeout(HEARTBEAT) {
                Ok(News::Ended(status)) => break status?,
                Ok(News::Closed(0)) => {
                    self.open[0] = false;
                    observer.begin(&self.traffic.input);
                }
                Ok(news) => self.note(news),
                Err(_) => observer.still_running(),
            }
        };
        let ending = Ending { status, duration: self.started.elapsed(), interrupted: false };
        while self.open.contains(&true)
            && let Ok(news) = self.news.recv_timeout(HEARTBEAT)
        {
            self.note(news);
        }
        Ok((ending, &self.traffic))
    }

    /// Ends as the hook did, once any child that it left behind has let go of its output.
    pub fn finish(mut self, status: ExitStatus) -> ! {
        while self.open[1..].contains(&true)
            && let Ok(news) = self.news.recv()
        {
            self.note(news);
        }
        std::process::exit(status.code().unwrap_or(1))
    }

    fn note(&mut self, news: News) {
        match news {
            News::Bytes(0, bytes) => keep(&mut self.traffic.input, &bytes),
            News::Bytes(stream, bytes) => keep(&mut self.traffic.outputs[stream - 1], &bytes),
            News::Closed(stream) => self.open[stream] = false,
            News::Ended(_) => {}
        }
    }
}

fn copy(
    stream: usize,
    mut from: impl Read + Send + 'static,
    mut to: impl Write + Send + 'static,
    news: Sender<News>,
) {
    thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = news.send(News::Bytes(stream, buffer[..length].to_vec()));
            let passed_on = to.write_all(&buffer[..length]).and_then(|()| to.flush());
            // A hook need not read its input, but the record needs it.
            if passed_on.is_err() && stream != 0 {
                break;
            }
        }
        drop(to);
        news.send(News::Closed(stream))
    });
}
