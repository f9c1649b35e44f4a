//! What a value looks like on its own: words, chance, a placeholder, a reference or code.
//!
//! Nothing here makes a secret by itself. Rules ask only about a value that a name, a flag or a
//! prefix has pointed at.

use super::names;
use super::scan::{among, contains};

/// How much of a long value is judged.
const SAMPLE: usize = 96;

/// For each letter, those that often follow it in technical English: 96% of the pairs in words,
/// but only 41% of all pairs.
#[rustfmt::skip]
const FOLLOWERS: [u32; 26] = letter_sets([
    "bcdfgiklmnprstuvwxy", "aeilorsuy", "acehiklorstu", "adegilorsu", "abcdefgilmnpqrstvwxy",
    "aefilortu", "aeghinorsu", "aeimortu", "abcdefgklmnoprstvxz", "e", "aeis", "adeilostuy",
    "abeimopsu", "acdefgiklnopstuvy", "abcdfgiklmnoprstuvw", "aehiloprstuy", "u",
    "acdefgiklmnoprstuvy", "acehiklmopstuy", "acdehilmoprstuwy", "abcdefgilmnprst", "aeio",
    "aehinors", "eipt", "inopst", "ae",
]);

const fn letter_sets(lists: [&str; 26]) -> [u32; 26] {
    let (mut sets, mut index) = ([0; 26], 0);
    while index < 26 {
        let mut letters = lists[index].as_bytes();
        while let [letter, rest @ ..] = letters {
            sets[index] |= 1 << (*letter - b'a');
            letters = rest;
        }
        index += 1;
    }
    sets
}

/// Of the neighbouring letters and digits, how many pairs could be in a word, and how many not.
fn pairs(value: &[u8]) -> (usize, usize) {
    let (mut natural, mut odd) = (0, 0);
    for pair in value[..value.len().min(SAMPLE)].windows(2) {
        let (first, second) = (pair[0], pair[1]);
        if first.is_ascii_alphabetic() && second.is_ascii_alphabetic() {
            let follows = FOLLOWERS[usize::from((first | 32) - b'a')] >> ((second | 32) - b'a') & 1;
            let rises = first.is_ascii_lowercase() && second.is_ascii_uppercase();
            *if follows == 1 && !rises { &mut natural } else { &mut odd } += 1;
        } else if pair.iter().all(u8::is_ascii_alphanumeric) && !pair.iter().all(u8::is_ascii_digit)
        {
            odd += 1;
        }
    }
    (natural, odd)
}

/// Made by chance, not of words.
pub fn random(value: &[u8]) -> bool {
    let (natural, odd) = pairs(value);
    odd >= 3 && odd * 100 >= (natural + odd) * 36 && !is_filler(value)
}

/// Too random to be found by trying likely values.
pub fn unguessable(value: &[u8]) -> bool {
    random(value) && pairs(value).1 >= 10
}

pub fn has_random_part(value: &[u8]) -> bool {
    let mut parts = value.split(|byte| !byte.is_ascii_alphanumeric() && !b"+-_".contains(byte));
    parts.any(|part| part.len() >= 16 && random(part) && pairs(part).1 >= 8)
}

/// A path with a dash for each slash, as agents name their folders: `-home-ann-shop`, `C--Users-`.
pub fn like_encoded_folder(word: &[u8]) -> bool {
    const ROOTS: &str = "home users root tmp private var mnt media volumes opt srv usr data app \
        src code work workspace workspaces builds github nix run";
    match word {
        [drive, b'-', b'-', first, ..] => drive.is_ascii_uppercase() && first.is_ascii_alphabetic(),
        [b'-', rest @ ..] => {
            let root = rest.iter().take(12).position(|byte| *byte == b'-');
            root.is_some_and(|length| super::scan::among(&rest[..length], ROOTS))
        }
        _ => false,
    }
}

/// A UUID with nothing random round it, as in the name of a session's file.
pub fn like_labelled_uuid(value: &[u8]) -> bool {
    let is_uuid = |window: &[u8]| {
        window.iter().enumerate().all(|(at, byte)| match at {
            8 | 13 | 18 | 23 => *byte == b'-',
            _ => byte.is_ascii_hexdigit(),
        })
    };
    let is_plain = |text: &[u8]| {
        let mut words = text.split(|byte| !byte.is_ascii_alphanumeric());
        words.all(|word| word.len() < 20 || !random(word))
    };
    let start = value.windows(36).position(is_uuid);
    start.is_some_and(|at| is_plain(&value[..at]) && is_plain(&value[at + 36..]))
}

/// One character over and over, as in `xxxxxxxx` or `****`.
fn is_filler(value: &[u8]) -> bool {
    let sample = &value[..value.len().min(SAMPLE)];
    let masked = sample.iter().filter(|byte| b"xX*.#_-0".contains(byte)).count();
    masked * 10 >= sample.len() * 7
}

/// As people and generators choose them: letters with digits or symbols, or no words at all.
pub fn like_password(value: &[u8]) -> bool {
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    let inner = value.get(1..value.len().saturating_sub(1)).unwrap_or_default();
    let has_symbol = inner.iter().any(|byte| b"!#$%&*@^?;+".contains(byte));
    value.len() >= 6
        && has(u8::is_ascii_alphabetic)
        && !has(u8::is_ascii_whitespace)
        && (random(value) || has_symbol || (has(u8::is_ascii_digit) && !is_term(value)))
        && !like_file(value)
}

/// A word that has digits by nature: `sha256`, `base64`, `8-character`, `v1.2.3`.
fn is_term(value: &[u8]) -> bool {
    const STEMS: &str = "sha md base utf argon pbkdf aes rsa hs rs es ed x oauth v u i f int uint \
        float rfc iso http tls ssl pkcs win ipv ec s k cl blake chacha p secp crc bcrypt";
    let stem = value.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let digits = value.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_measure = value[digits..].iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'-');
    among(&value[..stem], STEMS) || ((1..4).contains(&digits) && is_measure)
}

/// Stands where a secret should go, is a pattern for one, or says that there is none.
pub fn like_placeholder(value: &[u8]) -> bool {
    const WORDS: &str = "true false yes no on off null nil none undefined empty unset required \
        optional string str text hidden masked redacted filtered sensitive todo tbd n/a enabled \
        disabled auto default prompt ask stdin include omit same-origin read write inherit \
        invalid incorrect missing expired denied failed ok error unknown x-oauth-basic";
    const HINTS: &str = "your placeholder here example replace insert xxx xxxx xxxxx";
    let wrapped = matches!(
        value,
        [b'<', .., b'>']
            | [b'{', .., b'}']
            | [b'(', .., b')']
            | [b'%', .., b'%']
            | [b'@', .., b'@']
    ) || (value.starts_with(b"__") && value.ends_with(b"__"))
        || (value.starts_with(b"[") && value.ends_with(b"]") && !contains(value, "redacted:"));
    !value.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        || is_filler(value)
        || value.starts_with(b"required|")
        || contains(value, "***")
        || value.ends_with(b"...")
        || matches!(value, [b'.', b'*' | b'+', ..] | [b'[', b'^', ..])
        || among(value, WORDS)
        || (!random(value) && wrapped)
        || (!random(value) && names::words(value).any(|word| among(word, HINTS)))
}

/// Says where a secret is kept: a variable, a template, a file or a secret store.
pub fn like_reference(value: &[u8]) -> bool {
    const STORES: &str = "op vault env file arn ref+vault secretsmanager ssm sm keyring fd http \
        https s3 gs classpath secretref";
    let scheme = value.iter().take(16).position(|byte| *byte == b':').map(|at| &value[..at]);
    expansion(value) == Some(0)
        || like_file(value)
        || scheme.is_some_and(|scheme| among(scheme, STORES))
        || value.starts_with(b"ENC[")
        || (value.starts_with(b"projects/") && contains(value, "/secrets/"))
}

fn like_file(value: &[u8]) -> bool {
    const EXTENSIONS: &str = "txt pem key json yml yaml env crt p12 pfx jks gpg asc conf cfg toml \
        ini sh py js ts rs go md html xml sql log csv pub der enc";
    let rooted = matches!(
        value,
        [b'/' | b'@', ..]
            | [b'.' | b'~', b'/' | b'\\', ..]
            | [b'.', b'.', b'/', ..]
            | [_, b':', b'\\', ..]
    ) && value.iter().any(|byte| b"/\\".contains(byte));
    let extension = value.iter().rposition(|byte| *byte == b'.').map(|at| &value[at + 1..]);
    let is_extension = |it: &[u8]| {
        let may_be = (2..=4).contains(&it.len()) && it.iter().all(u8::is_ascii_lowercase);
        among(it, EXTENSIONS) || may_be && value.contains(&b'/')
    };
    (rooted && !random(value)) || extension.is_some_and(is_extension)
}

/// Where a shell, a template or a format string would put something else into the value.
pub fn expansion(value: &[u8]) -> Option<usize> {
    let name_length = |from: usize| {
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        value[from..].iter().take(SAMPLE).take_while(in_name).count()
    };
    (0..value.len()).find(|&at| match &value[at..] {
        [b'`', ..] | [b'$', b'(' | b'{', ..] | [b'{' | b'#' | b'%', b'{', ..] => true,
        [b'<', b'%' | b'(', ..] | [b'%' | b'\\', b'(', ..] | [b'{', b'}' | b':', ..] => true,
        [b'{', ..] => {
            matches!(value.get(at + 1 + name_length(at + 1)), Some(b'}' | b'.' | b'[' | b':'))
        }
        [b'%', b's' | b'v' | b'q' | b'd'] | [b'$', b'0'..=b'9' | b'@' | b'*'] => at == 0,
        [b'$', first, ..] if first.is_ascii_alphabetic() || *first == b'_' => {
            let name = &value[at + 1..at + 1 + name_length(at + 1)];
            let after = value.get(at + 1 + name.len());
            let shouts = !name.iter().any(u8::is_ascii_lowercase);
            let set_apart = at == 0 || b"_-:/= ".contains(&value[at - 1]);
            set_apart
                && (shouts || (!random(name) && !after.is_some_and(|it| b"!#%&*^".contains(it))))
        }
        _ => false,
    })
}

/// Several words that a shell could run, as in `SECRET="rm -rf /srv"; $SECRET`.
pub fn like_command(value: &[u8]) -> bool {
    let has_syntax =
        || value.iter().any(|byte| b"|;&<>/=\n".contains(byte)) || contains(value, " -");
    value.iter().any(u8::is_ascii_whitespace)
        && (value[0].is_ascii_whitespace() || starts_with_program(value) || has_syntax())
}

pub fn starts_with_program(text: &[u8]) -> bool {
    const PROGRAMS: &str = "sudo sh bash zsh eval exec source rm mv cp dd cat curl wget nc ssh scp \
        git chmod chown kill killall pkill python python3 node perl ruby docker kubectl helm aws \
        gcloud az terraform npm npx pip make systemctl shutdown reboot drop delete truncate touch echo";
    among(text.split(u8::is_ascii_whitespace).next().unwrap_or_default(), PROGRAMS)
}

/// A label or a message, not a passphrase.
pub fn like_sentence(value: &[u8]) -> bool {
    const WORDS: &str = "the a an is are be must not to of for or and your enter please this that \
        with in at de du la le el";
    let mut words = value.split(u8::is_ascii_whitespace);
    value.contains(&b' ')
        && (matches!(value.last(), Some(b'.' | b':' | b'?' | b' '))
            || words.any(|it| among(it, WORDS)))
}

/// Looser than [`random`], for a body whose prefix leaves little doubt.
pub fn not_words(value: &[u8]) -> bool {
    let (natural, odd) = pairs(value);
    odd >= 3 && odd * 4 >= natural + odd && !is_filler(value)
}
