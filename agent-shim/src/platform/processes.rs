//! What `/proc` tells of other processes. Where there is none, nothing is known.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use crate::files;

/// Linux counts a process's times in hundredths of a second, whatever its own tick is.
const TICK_MS: u64 = 10;
const MAX_COMMAND_LINE_BYTES: u64 = 16 << 10;
const MAX_CHILDREN: usize = 256;
/// Between an agent and its hook stand a shell or two, and maybe a wrapper.
const MAX_GENERATIONS: usize = 5;

struct Stat {
    is_zombie: bool,
    parent: u32,
    start_ticks: u64,
}

fn stat(pid: u32) -> Option<Stat> {
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let line = String::from_utf8_lossy(&line);

    // The name before the last bracket can hold anything.
    let fields: Vec<&str> = line.rsplit_once(')')?.1.split_whitespace().collect();
    Some(Stat {
        is_zombie: *fields.first()? == "Z",
        parent: fields.get(1)?.parse().ok()?,
        start_ticks: fields.get(19)?.parse().ok()?,
    })
}

/// A number that tells a running process from a later one with the same id.
pub fn birth(pid: u32) -> Option<u64> {
    stat(pid).filter(|stat| !stat.is_zombie).map(|stat| stat.start_ticks)
}

pub fn age(pid: u32) -> Option<Duration> {
    let started = Duration::from_millis(birth(pid)? * TICK_MS);
    let uptime = fs::read_to_string("/proc/uptime").ok()?;
    let uptime = Duration::try_from_secs_f64(uptime.split(' ').next()?.parse().ok()?).ok()?;
    Some(uptime.saturating_sub(started))
}

/// Its arguments, with a NUL after each.
pub fn command_line(pid: u32) -> Option<String> {
    let mut bytes = Vec::new();
    let file = File::open(format!("/proc/{pid}/cmdline")).ok()?;
    file.take(MAX_COMMAND_LINE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Linux lists them for each thread.
pub fn children(pid: u32) -> Vec<u32> {
    let threads = format!("/proc/{pid}/task");
    let mut children = Vec::new();
    for thread in files::names_in(Path::new(&threads)).unwrap_or_default() {
        let list = fs::read_to_string(format!("{threads}/{thread}/children")).unwrap_or_default();
        children.extend(list.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
    }

    children.sort_unstable();
    children.split_off(children.len().saturating_sub(MAX_CHILDREN))
}

/// The nearest of this process's ancestors that is the program, or runs a script of that name.
pub fn ancestor_named(program: &str) -> Option<u32> {
    let parent = |pid: &u32| Some(stat(*pid)?.parent);
    let ancestors = std::iter::successors(parent(&std::process::id()), parent);

    ancestors.take(MAX_GENERATIONS).find(|pid| {
        let line = command_line(*pid).unwrap_or_default();
        let mut words = line.split('\0').take_while(|word| *word != "-c");
        let is_it = |word: &str| Path::new(word).file_stem().is_some_and(|name| name == program);
        words.next().is_some_and(is_it)
            || words.find(|word| !word.starts_with('-')).is_some_and(is_it)
    })
}
