//! Windows. Files under the user's profile are private by the access list that they inherit.

mod relay;
mod spelling;

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub use relay::Relay;
pub use spelling::command_line;
use windows_sys::Win32::Foundation::{
    CloseHandle, HANDLE_FLAG_INHERIT, SetHandleInformation, WAIT_TIMEOUT,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, DETACHED_PROCESS,
    OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

/// Where an administrator's settings live. No variable moves it, since a repository could set that.
pub const SYSTEM_FOLDER: &str = r"C:\Program Files\Hooktrail";

pub const PROGRAM_SUFFIXES: &[&str] = &[".exe", ".cmd"];

/// A command line may go to Git Bash, PowerShell or cmd.
pub const HAS_POSIX_SHELL: bool = false;

/// Nor can a folder be moved while a file in it is open.
pub const CAN_REMOVE_OPEN_FILES: bool = false;

pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    // Asking for the size of a file that is only appended to needs the right to read.
    options.create(true).read(true);
    options
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    match fs::create_dir(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        created => created,
    }
}

/// The system's folders are readable by all as they are.
pub fn make_public(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn runs_in_sight_of(_program: &str, _path: &Path) -> bool {
    false
}

pub fn make_executable(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn is_private(_path: &Path) -> bool {
    true
}

pub fn everyone_can_run(program: &Path) -> bool {
    !program.starts_with(r"C:\Users")
}

pub fn keep_owner(_replacement: &File, _original: &Path) {}

/// NTFS journals its folders, and has no call for this.
pub fn sync_folder(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn open_regular_file(path: &Path) -> io::Result<File> {
    if path.is_file() { File::open(path) } else { Err(ErrorKind::InvalidInput.into()) }
}

/// Not by the time of creation, which NTFS hands on to a new file of the same name.
pub fn is_same_file(file: &File, path: &Path) -> bool {
    let identity = |file: &File| {
        let mut facts = BY_HANDLE_FILE_INFORMATION::default();
        // SAFETY: the handle is open, and the pointer is to a value of the type that it fills.
        let is_known = unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) } != 0;
        is_known.then_some((facts.dwVolumeSerialNumber, facts.nFileIndexHigh, facts.nFileIndexLow))
    };
    File::open(path).is_ok_and(|named| identity(&named) == identity(file))
}

pub fn survive_file_size_limit() {}

pub fn is_running(pid: u32) -> bool {
    // SAFETY: the handle is checked before use, and closed once.
    unsafe {
        let process = OpenProcess(PROCESS_SYNCHRONIZE, 0, pid);
        if process.is_null() {
            return false;
        }
        let running = WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
        CloseHandle(process);
        running
    }
}

pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    // A child inherits every handle that allows it, and the agent waits for its pipes to close.
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: a handle that is not open only makes the call fail.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    // Sockets do not work without it.
    let root = std::env::var_os("SystemRoot").unwrap_or_else(|| r"C:\Windows".into());
    command.env("SystemRoot", &root).current_dir(&root);
    let detached = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    // Not every job lets a process leave it.
    let child = command.creation_flags(detached | CREATE_BREAKAWAY_FROM_JOB).spawn();
    child.or_else(|_| command.creation_flags(detached).spawn()).map(drop)
}

/// The shipper has no console, so each program that it starts would open a window.
pub(super) fn without_window(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NO_WINDOW)
}

pub fn close_inherited_files() {}

pub(super) fn parents_home() -> Option<PathBuf> {
    None
}

/// The settings that an MDM has pushed for a program, and where they are.
pub fn device_policy(_domain: &str, registry_key: &str) -> Option<(PathBuf, serde_json::Value)> {
    policy_in("HKLM", registry_key)
}

/// This user's policy, which is read only where no administrator has set any.
pub fn user_policy(registry_key: &str) -> Option<(PathBuf, serde_json::Value)> {
    policy_in("HKCU", registry_key)
}

fn policy_in(hive: &str, registry_key: &str) -> Option<(PathBuf, serde_json::Value)> {
    let key = format!(r"{hive}\SOFTWARE\Policies\{registry_key}");
    let mut query = Command::new("reg.exe");
    let output = query
        .args(["query", &key, "/v", "Settings"])
        .creation_flags(CREATE_NO_WINDOW)
        .output()
        .ok()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let json = &printed[printed.find('{')?..];
    Some((key.into(), serde_json::from_str(json).unwrap_or_default()))
}

/// Windows starts no program that is cut short.
pub fn is_own_program_whole() -> bool {
    true
}

pub fn default_shell(script: &OsStr) -> Command {
    let mut command = Command::new("cmd.exe");
    command.args(["/D", "/C"]).raw_arg(script);
    command
}

/// Returns only if the program cannot be started.
pub fn become_program(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// Only the shell prefix needs this, and it is not offered here.
pub fn peek_input(_patience: Duration) -> Vec<u8> {
    Vec::new()
}

/// These two only matter to the shell prefix, which Windows does not get.
pub fn has_other_names(_: &Path) -> bool {
    false
}

pub fn is_mount_point(_: &Path) -> bool {
    false
}
