//! The pass that stops at keywords and hands each to its rule.
//!
//! Its tables are built at compile time. For most bytes it costs one multiplication and one look
//! at a bit set, keyed by the next four bytes without their letter case.

use super::rules::programs::PROGRAMS;
use super::rules::{
    arguments, assignment, commands, files, headers, infixes, nearby, pem, prose, structures,
    unnamed, urls,
};
use super::scan::Scan;

#[derive(Clone, Copy)]
enum Action {
    /// The keyword is part of a name that may be a secret's.
    Name,
    Program(usize),
    /// Takes the keyword's start and end.
    Rule(fn(&mut Scan, usize, usize)),
}

/// Keywords are separated by `|`, and have at least three bytes.
const RULES: &[(&str, Action)] = &[
    (
        "pass|pwd|_pw| pw |.pw|-pw|tpw|dpw|gpw|bpw|npw|rpw|psw|pword|psk|_pin|mnemonic|secret|token|key|auth",
        Action::Name,
    ),
    (
        "cred|salt|pepper|_pat=|_pat:|_pat |_pat\"|jwt|sig=|signature|hmac|sessi|appid|cookie|\
        _seed|license|_encrypt|-encrypt|community|-pin |_codes|totp|phrase| pw=|=pw=| pw:|\"pw\"|ticket",
        Action::Name,
    ),
    (
        "contraseña|senha|kennwort|wachtwoord|mot de passe|пароль|密码|密碼|パスワード|비밀번호",
        Action::Rule(assignment::translated_name),
    ),
    (
        " as pass| as the | as my | as your | is the | is my | for the ",
        Action::Rule(prose::value_first),
    ),
    (prose::SIGN_INS, Action::Rule(prose::sign_in)),
    (".fill(|.type(|.send_keys(|.sendkeys(", Action::Rule(structures::typed_into_form)),
    (" -p ", Action::Rule(commands::password_after_user)),
    (" -p | -u | -k | -w ", Action::Rule(arguments::at_flag)),
    ("&p=|,p=|;p=", Action::Rule(unnamed::one_letter_name)),
    (unnamed::CALLS, Action::Rule(unnamed::in_call)),
    (unnamed::DIALOGUES, Action::Rule(unnamed::in_dialogue)),
    (unnamed::ACCOUNTS, Action::Rule(unnamed::after_account)),
    ("login=|login: |user=|user = |user: ", Action::Rule(unnamed::user_setting)),
    ("root:|admin:", Action::Rule(unnamed::account)),
    (" on >|pragma key|pragma rekey|.user.info", Action::Rule(unnamed::marked)),
    ("-H '|-H \"|--header ", Action::Rule(headers::custom)),
    ("--user |--user=", Action::Rule(commands::user_with_password)),
    ("--from-literal", Action::Rule(commands::secret_literal)),
    ("\"kty\"", Action::Rule(files::json_web_key)),
    ("bearer |basic |SSWS ", Action::Rule(headers::scheme)),
    ("cookie", Action::Rule(headers::cookies)),
    ("://", Action::Rule(urls::user_info)),
    ("@tcp(|@unix(", Action::Rule(urls::go_dsn)),
    (":thin:|:oci:", Action::Rule(urls::oracle_dsn)),
    ("?code=|&code=", Action::Rule(urls::code)),
    (urls::WEBHOOKS, Action::Rule(urls::webhook)),
    (";base64,", Action::Rule(urls::media)),
    ("-BEGIN | BEGIN SSH2|Private-Lines:", Action::Rule(pem::from_start)),
    ("-END ", Action::Rule(pem::from_end)),
    ("identified ", Action::Rule(files::sql_identified)),
    (":5432:|:5433:|:6432:|:*:|:6543:|:5439:|:25060:", Action::Rule(files::pgpass)),
    (files::HASH_PREFIXES, Action::Rule(files::password_hash)),
    ("data:|data\":", Action::Rule(files::kubernetes_secret)),
    (structures::LOGIN_CALLS, Action::Rule(structures::login_call)),
    ("echo |printf |yes ", Action::Rule(commands::piped)),
    (" <<", Action::Rule(commands::here_string)),
    (infixes::INFIXES, Action::Rule(infixes::by_infix)),
];

const MAX_KEYWORDS: usize = 768;
const FILTER_BITS: u32 = 16;
const BUCKET_BITS: u32 = 10;

struct Table {
    filter: [u8; 1 << (FILTER_BITS - 3)],
    /// Chains of keywords by their first three bytes. Entry 0 ends a chain.
    buckets: [u16; 1 << BUCKET_BITS],
    entries: [Entry; MAX_KEYWORDS],
    count: usize,
}

/// Holds no pointer, so that loading the program has nothing to relocate.
#[derive(Clone, Copy)]
struct Entry {
    keyword: [u8; 32],
    length: u8,
    /// Counts through `RULES`, then `PROGRAMS`.
    row: u8,
    next: u16,
}

static TABLE: Table = {
    let mut table = Table {
        filter: [0; _],
        buckets: [0; _],
        entries: [Entry { keyword: [0; _], length: 0, row: 0, next: 0 }; _],
        count: 1,
    };
    let mut row = 0;
    while row < RULES.len() + PROGRAMS.len() {
        if row < RULES.len() {
            table.add_all(RULES[row].0.as_bytes(), b'|', row);
        } else {
            table.add_all(PROGRAMS[row - RULES.len()].names.as_bytes(), b' ', row);
        }
        row += 1;
    }
    table
};

impl Table {
    const fn add_all(&mut self, list: &[u8], separator: u8, row: usize) {
        let mut at = 0;
        while at < list.len() {
            let (mut keyword, mut length) = ([b' '; 32], 0);
            while at < list.len() && list[at] != separator {
                keyword[length] = list[at];
                (at, length) = (at + 1, length + 1);
            }
            at += 1;
            // A short program name takes the space after it, to be rare enough.
            let length = if separator == b' ' && length < 4 { length + 1 } else { length };
            let gram = u32::from_le_bytes([keyword[0], keyword[1], keyword[2], keyword[3]]);
            let mut fourth = 0;
            while fourth < if length < 4 { 256 } else { 1 } {
                let bit =
                    filter_bit(if length < 4 { gram & 0xff_ffff | fourth << 24 } else { gram });
                self.filter[bit / 8] |= 1 << (bit % 8);
                fourth += 1;
            }
            assert!(length >= 3 && row < 256);
            let next = self.buckets[bucket(gram)];
            self.entries[self.count] =
                Entry { keyword, length: length as u8, row: row as u8, next };
            self.buckets[bucket(gram)] = self.count as u16;
            self.count += 1;
        }
    }
}

const fn mix(gram: u32) -> u32 {
    (gram | 0x2020_2020).wrapping_mul(0x9e37_79b1)
}

const fn filter_bit(gram: u32) -> usize {
    (mix(gram) >> (32 - FILTER_BITS)) as usize
}

const fn bucket(gram: u32) -> usize {
    (mix(gram & 0xff_ffff) >> (32 - BUCKET_BITS)) as usize
}

pub fn find(scan: &mut Scan) {
    // A name may hold several keywords, and is read once.
    let mut name_end = 0;
    for (at, window) in scan.text.windows(4).enumerate() {
        let gram = u32::from_le_bytes([window[0], window[1], window[2], window[3]]);
        let bit = filter_bit(gram);
        if TABLE.filter[bit / 8] >> (bit % 8) & 1 == 1 {
            run_rules(scan, at, gram, &mut name_end);
        }
    }
}

#[inline(never)]
fn run_rules(scan: &mut Scan, at: usize, gram: u32, name_end: &mut usize) {
    let mut index = TABLE.buckets[bucket(gram)];
    while index != 0 {
        let entry = &TABLE.entries[usize::from(index)];
        index = entry.next;
        let (keyword, row) = (&entry.keyword[..usize::from(entry.length)], usize::from(entry.row));
        let end = at + keyword.len();
        if !scan.text.get(at..end).is_some_and(|found| found.eq_ignore_ascii_case(keyword)) {
            continue;
        }
        scan.stops += 1;
        match RULES.get(row).map_or_else(|| Action::Program(row - RULES.len()), |rule| rule.1) {
            Action::Name if at < *name_end => {}
            Action::Name => {
                let found = scan.found.len();
                *name_end = assignment::at_name(scan, at);
                if scan.found.len() == found {
                    nearby::quoted(scan, at, *name_end);
                }
            }
            Action::Program(row) => commands::at_program(scan, at, end, &PROGRAMS[row]),
            Action::Rule(rule) => rule(scan, at, end),
        }
    }
}
