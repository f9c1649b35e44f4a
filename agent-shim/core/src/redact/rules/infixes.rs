//! Credentials whose mark is in the middle or at the end, or whose parts a colon joins.

use crate::redact::looks;
use crate::redact::scan::{Scan, is_base64, is_word};

pub const INFIXES: &str = ":AA|.atlasv1.|8Q~|7Q~|JQQJ9|+ASt|+ACR|AzCa|ACDb|AzFu|_mmk|-us1|-us2|-us3|\
    -us4|-us5|-us6|-us7|-us8|-us9|:APA91|NRAL|!AQ|!AR|oauth:|IwEB|:fx|AstraCS:|kubeconfig-u";

pub fn by_infix(scan: &mut Scan, at: usize, after: usize) {
    let is_digit = |byte: u8| byte.is_ascii_digit();
    let in_azure = |byte: u8| is_word(byte) || b"~.".contains(&byte);
    let in_key = |byte: u8| is_base64(byte) && byte != b'=';
    let in_parts = |byte: u8| is_word(byte) || byte == b':';
    type Side = (fn(u8) -> bool, std::ops::RangeInclusive<usize>);
    let (kind, left, right): (_, Side, Side) = match &scan.text[at..after] {
        b":AA" => ("telegram-token", (is_digit, 6..=16), (is_word, 30..=40)),
        b".atlasv1." => ("terraform-token", (is_word, 14..=14), (is_word, 50..=100)),
        b"8Q~" | b"7Q~" => ("azure-key", (in_azure, 3..=3), (in_azure, 30..=36)),
        b"JQQJ9" => ("azure-key", (in_key, 52..=52), (is_base64, 20..=40)),
        b"+ASt" | b"ACDb" => ("azure-key", (in_key, 76..=76), (is_base64, 8..=8)),
        b"+ACR" => ("azure-key", (in_key, 42..=42), (is_base64, 6..=6)),
        b"AzCa" => ("azure-key", (in_key, 33..=33), (is_base64, 7..=7)),
        b"AzFu" => ("azure-key", (is_word, 44..=44), (is_word, 6..=6)),
        b"_mmk" => ("maxmind-key", (is_word, 36..=36), (is_word, 0..=0)),
        b":APA91" => ("firebase-key", (is_word, 11..=22), (is_word, 100..=200)),
        b"NRAL" => ("new-relic-key", (is_word, 36..=36), (is_word, 0..=0)),
        b"!AQ" | b"!AR" => ("salesforce-token", (is_word, 15..=15), (in_azure, 80..=120)),
        b"oauth:" => ("twitch-token", (is_word, 0..=0), (is_word, 30..=30)),
        b"IwEB" if scan.before(at) == b'|' => {
            ("amazon-token", (is_word, 0..=0), (is_word, 100..=2000))
        }
        b":fx" => ("deepl-key", (is_word, 36..=36), (is_word, 0..=0)),
        b"AstraCS:" => ("astra-token", (is_word, 0..=0), (in_parts, 60..=100)),
        b"kubeconfig-u" => ("rancher-token", (is_word, 0..=0), (in_parts, 56..=80)),
        [b'-', b'u', b's', _] => {
            ("mailchimp-key", (|it| it.is_ascii_hexdigit(), 32..=32), (is_digit, 0..=1))
        }
        _ => return,
    };
    let start = scan.skip_back(at, left.1.end() + 1, left.0);
    if left.1.contains(&(at - start)) {
        let end = scan.skip(after, right.0);
        if right.1.contains(&(end - after)) && looks::random(&scan.text[start..end]) {
            scan.add_by_format(start..end, kind);
        }
    }
}
