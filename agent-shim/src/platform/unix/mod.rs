//! Linux and macOS.

mod relay;
mod signals;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) mod static_glibc;

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub use relay::Relay;

/// Where an administrator's settings live. No variable moves it, since a repository could set that.
pub const SYSTEM_FOLDER: &str = "/etc/hooktrail";

pub const PROGRAM_SUFFIXES: &[&str] = &[""];

/// Whether agents are known to run a hook's command line in a POSIX shell.
pub const HAS_POSIX_SHELL: bool = true;

pub const CAN_REMOVE_OPEN_FILES: bool = true;

/// Options that create a file for its owner alone.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.create(true).mode(0o600);
    options
}

/// Never creates a parent, so a deleted home stays deleted.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        created => created,
    }
}

/// Lets every user read a file or folder, whatever the umask.
pub fn make_public(path: &Path) -> io::Result<()> {
    let can_run = fs::metadata(path)?.mode() & 0o100 != 0;
    fs::set_permissions(path, Permissions::from_mode(if can_run { 0o755 } else { 0o644 }))
}

pub fn is_private(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.mode() & 0o077 == 0)
}

/// For root replacing a user's file. Anyone else may not, and need not.
pub fn keep_owner(replacement: &File, original: &Path) {
    if let Ok(original) = fs::metadata(original) {
        let _ = std::os::unix::fs::fchown(replacement, Some(original.uid()), Some(original.gid()));
    }
}

pub fn sync_folder(path: &Path) -> io::Result<()> {
    match File::open(path)?.sync_all() {
        // Some network and shared file systems cannot.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

/// Refuses a FIFO or a device without waiting for it.
pub fn open_regular_file(path: &Path) -> io::Result<File> {
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(ErrorKind::InvalidInput.into()) }
}

pub fn is_same_file(file: &File, path: &Path) -> bool {
    let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
    let named = fs::metadata(path).map(identity);
    file.metadata().is_ok_and(|open| named.is_ok_and(|named| named == identity(open)))
}

/// Makes a write past `ulimit -f` an error like any other.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

pub fn is_running(pid: u32) -> bool {
    // SAFETY: signal 0 is not sent; it only asks whether the process is there.
    i32::try_from(pid).is_ok_and(|pid| pid > 0 && unsafe { libc::kill(pid, 0) } == 0)
}

/// Whether a process of this name runs for which `path` exists. Only Linux tells.
pub fn runs_in_sight_of(program: &str, path: &Path) -> bool {
    let processes = crate::files::names_in(Path::new("/proc")).unwrap_or_default();
    processes.iter().any(|pid| {
        let name = fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
        name.trim_end() == program
            && Path::new(&format!("/proc/{pid}/root{}", path.display())).exists()
    })
}

/// In a session of its own, out of reach of the signals that end a hook.
pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    let leave_session = || {
        // SAFETY: `setsid` takes no arguments and is safe between fork and exec.
        unsafe { libc::setsid() };
        Ok(())
    };
    // SAFETY: the closure allocates nothing and takes no lock.
    unsafe { command.pre_exec(leave_session) }.current_dir("/").spawn().map(drop)
}

pub(super) fn without_window(command: &mut Command) -> &mut Command {
    command
}

/// An agent may wait for a pipe that it has leaked to its hook. Call this before opening anything.
pub fn close_inherited_files() {
    let open = crate::files::names_in(Path::new("/dev/fd")).unwrap_or_default();
    for descriptor in open.iter().filter_map(|name| name.parse().ok()).filter(|fd| *fd > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }
}

/// Only Linux shows the environment that a process started with.
pub(super) fn parents_home() -> Option<PathBuf> {
    let variables =
        fs::read(format!("/proc/{}/environ", std::os::unix::process::parent_id())).ok()?;
    let home = variables.split(|byte| *byte == 0).find_map(|pair| pair.strip_prefix(b"HOME="))?;
    Some(PathBuf::from(OsStr::from_bytes(home))).filter(|home| home.is_absolute())
}

/// For the shell that runs a hook's command line.
pub fn command_line(words: &[String]) -> String {
    crate::shell::join(words)
}

/// The settings that an MDM has pushed for a program, and where they are. Only macOS has any, and
/// there a profile for this user outranks one for the machine.
pub fn device_policy(domain: &str, _registry_key: &str) -> Option<(PathBuf, serde_json::Value)> {
    let folder =
        Some(Path::new("/Library/Managed Preferences")).filter(|folder| folder.exists())?;
    let users = super::user_name().map(|user| folder.join(user));
    let folders = users.into_iter().chain([folder.to_owned()]);
    let path =
        folders.map(|folder| folder.join(format!("{domain}.plist"))).find(|path| path.exists())?;

    let json =
        Command::new("/usr/bin/plutil").args(["-convert", "json", "-o", "-"]).arg(&path).output();
    Some((path, serde_json::from_slice(&json.ok()?.stdout).unwrap_or_default()))
}

/// Only Windows has a policy that ranks below the administrator's files.
pub fn user_policy(_registry_key: &str) -> Option<(PathBuf, serde_json::Value)> {
    None
}

/// A program that is cut short near its end may start, and crash later. A 64-bit ELF file says how
/// long it is: its table of sections comes last. macOS checks a program's signature by itself.
pub fn is_own_program_whole() -> bool {
    let Ok(mut program) = File::open("/proc/self/exe") else { return true };
    let mut header = [0; 64];
    if program.read_exact(&mut header).is_err() || !header.starts_with(b"\x7fELF\x02\x01") {
        return true;
    }

    let number = |bytes: &[u8]| bytes.iter().rfold(0, |sum, byte| sum << 8 | u64::from(*byte));
    let (table_start, entry_bytes) = (number(&header[40..48]), number(&header[58..60]));
    let length = table_start + entry_bytes * number(&header[60..62]);
    program.metadata().is_ok_and(|metadata| metadata.len() >= length)
}

pub fn everyone_can_run(program: &Path) -> bool {
    let open_to_others =
        |path: &Path| fs::metadata(path).is_ok_and(|metadata| metadata.mode() & 0o001 != 0);
    let is_open = |real: PathBuf| real.ancestors().chain(program.ancestors()).all(open_to_others);
    program.canonicalize().is_ok_and(is_open)
}

pub fn default_shell(script: &OsStr) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(script);
    command
}

/// Returns only if the program cannot be started.
pub fn become_program(command: &mut Command) -> io::Error {
    command.exec()
}

/// The start of standard input, which stays unread. Empty unless it is a socket.
pub fn peek_input(patience: Duration) -> Vec<u8> {
    let mut start = vec![0; 8 << 10];
    relay::poll(&mut [relay::readable(libc::STDIN_FILENO)], patience);
    let flags = libc::MSG_PEEK | libc::MSG_DONTWAIT;
    // SAFETY: the pointer and the length are those of one buffer.
    let length =
        unsafe { libc::recv(libc::STDIN_FILENO, start.as_mut_ptr().cast(), start.len(), flags) };
    start.truncate(length.try_into().unwrap_or(0));
    start
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o700))
}

/// What the shim needs of Rust's own start-up, for a `main` that skips it.
#[cfg(target_os = "linux")]
pub fn stand_in_for_runtime() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    // A closed stream's number would go to the next file opened, and output with it.
    let mut streams = [0, 1, 2].map(relay::readable);
    relay::poll(&mut streams, Duration::ZERO);
    for _ in streams.iter().filter(|stream| stream.revents & libc::POLLNVAL != 0) {
        // SAFETY: the path is a C string, and the descriptor is meant to stay open.
        unsafe { libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) };
    }
}

/// Whether a file has hard links.
pub fn has_other_names(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.nlink() > 1)
}

pub fn is_mount_point(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else { return false };
    // A bind mount can be on its parent's device, so only Linux's own list shows it.
    let Ok(mounts) = std::fs::read("/proc/self/mountinfo") else {
        let device = |path: &Path| path.metadata().map(|metadata| metadata.dev()).ok();
        return path.parent().is_some_and(|parent| device(parent) != device(&path));
    };

    let spelled = path.to_string_lossy().replace('\\', "\\134").replace(' ', "\\040");
    String::from_utf8_lossy(&mounts).lines().any(|mount| mount.split(' ').nth(4) == Some(&spelled))
}
