//! What is wrong with a log, told as it is found. Neighbours with one fault make one line.

/// How many lines the record of a verification keeps.
const KEPT_LINES: usize = 20;

/// Whoever is watching a verification.
pub trait Watcher: Send {
    fn problem(&mut self, line: &str);

    /// It has reached `position`, of `end`.
    fn progress(&mut self, _position: i64, _end: i64) {}
}

pub(super) struct Problems<'a> {
    pub watcher: &'a mut dyn Watcher,
    pub count: u64,
    pub first_lines: Vec<String>,
    open: Option<(i64, i64, String)>,
}

impl<'a> Problems<'a> {
    pub fn new(watcher: &'a mut dyn Watcher) -> Self {
        Self { watcher, count: 0, first_lines: Vec::new(), open: None }
    }

    pub fn record(&mut self, id: i64, fault: &str) {
        self.records(id, id, fault);
    }

    pub fn records(&mut self, first: i64, last: i64, fault: &str) {
        match &mut self.open {
            Some((_, end, same)) if same == fault && end.checked_add(1) == Some(first) => {
                *end = last;
            }
            _ => {
                self.flush();
                self.open = Some((first, last, fault.to_owned()));
            }
        }
    }

    pub fn other(&mut self, line: String) {
        self.flush();
        self.watcher.problem(&line);
        self.count += 1;
        if self.first_lines.len() < KEPT_LINES {
            self.first_lines.push(line);
        }
    }

    pub fn flush(&mut self) {
        match self.open.take() {
            Some((first, last, fault)) if first == last => {
                self.other(format!("record {first}: {fault}"));
            }
            Some((first, last, fault)) => self.other(format!("records {first} to {last}: {fault}")),
            None => {}
        }
    }
}
