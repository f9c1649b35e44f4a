//! A hook's command line, for an agent that may give it to Git Bash, PowerShell or cmd.

use std::os::windows::ffi::OsStrExt;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

/// No path is longer.
const MAX_PATH_UNITS: usize = 32_768;

/// The three shells start a program alike only if its name needs no quotes. So a folder such as
/// `C:\Program Files` goes by its short name, on the volumes that keep one.
pub fn command_line(words: &[String]) -> String {
    let mut spelled: Vec<String> = words.iter().map(|word| spell(word)).collect();
    if let Some(program) = words.first().filter(|program| !is_plain(program))
        && let Some(short) = in_short_folder(Path::new(program)).filter(|short| is_plain(short))
    {
        spelled[0] = spell(&short);
    }
    spelled.join(" ")
}

fn is_plain(word: &str) -> bool {
    word.chars().all(|character| character.is_alphanumeric() || r"-_.:/\~+".contains(character))
}

fn spell(word: &str) -> String {
    let word = word.replace('\\', "/");
    if is_plain(&word) {
        word
    } else if word.contains(['$', '`']) {
        // PowerShell and Git Bash would expand these between double quotes.
        format!("'{}'", word.replace('\'', "''"))
    } else {
        format!("\"{word}\"")
    }
}

/// The file keeps its name, by which the shim knows its own hooks.
fn in_short_folder(program: &Path) -> Option<String> {
    let folder: Vec<u16> = program.parent()?.as_os_str().encode_wide().chain([0]).collect();
    let mut short = vec![0; MAX_PATH_UNITS];
    // SAFETY: the first is a string that ends in zero, and the size is that of the second.
    let length =
        unsafe { GetShortPathNameW(folder.as_ptr(), short.as_mut_ptr(), short.len() as u32) };

    let short = String::from_utf16(short.get(..length as usize).filter(|_| length > 0)?).ok()?;
    Path::new(&short).join(program.file_name()?).to_str().map(str::to_owned)
}
