//! Whether a name says that its value is a secret, judged by its words.
//!
//! `DB_PASSWORD` does; `max_tokens`, `author` and `PASSWORD_FILE` do not.

use super::kinds;
use super::scan::among;

/// What a value must look like to be believed a secret.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Proof {
    /// Any literal will do.
    None,
    /// More than plain words.
    Mixed,
    /// Long and random: the name has harmless uses too.
    Random,
    /// Also not in the shape of a digest or a UUID.
    Unmistakable,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name {
    pub kind: &'static str,
    pub proof: Proof,
}

impl Name {
    pub const PASSWORD: Self = Self { kind: kinds::PASSWORD, proof: Proof::None };

    pub fn needing(self, proof: Proof) -> Self {
        if proof > self.proof { Self { proof, ..self } } else { self }
    }
}

const MAX_BYTES: usize = 128;
const MAX_WORDS: usize = 8;

/// Last words that only say which secret, or in what form.
const QUALIFIERS: &str = "prod production dev development staging stage test live local old new \
    current previous next primary secondary backup base value val string str text plain plaintext \
    raw hex b base encoded data confirm confirmation again v ro rw default override wo material content";
/// Last words that make it something about a secret.
const ABOUT: &str = "file files path dir folder id ids name names url uri endpoint host arn ref type \
    kind length len size count limit ttl expiry expires expiration at age timeout policy field \
    label prompt hint header prefix suffix pattern regex format version mode method provider \
    source store stdin fd env var command cmd helper enabled required algorithm alg fingerprint \
    digest sha checksum address index usage error message description scope scopes class selector \
    uuid guid user username email encoder encryption strength input placeholder alias thumbprint";
/// First or middle words that make it a question or a setting.
const SWITCHES: &str = "no has is use ask show hide skip require allow enable disable max min num \
    reset forgot existing public pub publishable";
const KEY_OWNERS: &str = "api access secret private priv signing sign encryption encrypt decryption \
    master license licence auth app application account client consumer shared preshared session \
    subscription service admin deploy hmac jwt aes crypto cipher webhook write ingest integration \
    activation enrollment setup routing storage server security unseal recovery functions role sas";
const PASS_OWNERS: &str = "store srcstore deststore key srckey destkey db user admin root require ssh \
    pg smtp new old master bind mysql vnc wifi mail ftp proxy login auth";
const HARMLESS_KEYS: &str = "idempotency cache foreign partition sort range hash row object \
    s host site gpg pgp kms lookup dedup group map index unique translation i project issue ssh \
    verify verifying verification anon lock query message recv socket";
const HARMLESS_TOKENS: &str = "page next continuation pagination cursor sync cancellation cancel \
    idempotency request resume change eos bos pad unk sep cls mask stop start end design lock starting";
const HARMLESS_PASSES: &str = "first second last single multi render compiler by proxy fastcgi \
    uwsgi grpc low high band tests test";

/// Splits at punctuation, digits and changes of case: `APIKey_v2` gives `API`, `Key` and `v`.
pub fn words(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(u8::is_ascii_alphabetic)?..];
        let capitals = rest.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
        let small = rest[capitals..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let length = if capitals > 1 && small > 0 { capitals - 1 } else { capitals + small };
        let (word, after) = rest.split_at(length);
        rest = after;
        Some(word)
    })
}

pub fn last_word(name: &[u8]) -> &[u8] {
    words(name).last().unwrap_or_default()
}

pub fn classify(name: &[u8]) -> Option<Name> {
    if name.len() > MAX_BYTES {
        return None;
    }
    let mut lower = [0; MAX_BYTES];
    lower[..name.len()].copy_from_slice(name);
    lower.make_ascii_lowercase();
    let (mut list, mut count): ([&[u8]; MAX_WORDS], usize) = ([b""; MAX_WORDS], 0);
    for word in words(name) {
        let start = word.as_ptr() as usize - name.as_ptr() as usize;
        list.rotate_left(1);
        (list[MAX_WORDS - 1], count) = (&lower[start..start + word.len()], count + 1);
    }
    let list = &list[MAX_WORDS.saturating_sub(count)..];
    let at = list.iter().rposition(|word| noun(word).is_some())?;
    let (before, after) = (&list[..at], &list[at + 1..]);
    let owner = before.last().copied().unwrap_or_default();
    let shouts = !name.iter().any(u8::is_ascii_lowercase);
    let mut name = refine(list[at], owner, shouts)?;
    if list[at] == b"key" && after == [b"material"] {
        name.proof = Proof::Mixed;
    }
    if list[at] == b"pin" && owner.is_empty() && !shouts && !lower.starts_with(b"--") {
        return None;
    }
    // A header such as `X-Vendor-Key`.
    if name.kind == kinds::KEY && name.proof == Proof::Random && lower.starts_with(b"x-") {
        name.proof = Proof::Mixed;
    }

    // In Vault a secret's id is the secret.
    if list[at] == b"secret" && after == [b"id"] && !lower.starts_with(b"--") {
        return Some(name.needing(Proof::Random));
    }
    if after.iter().any(|word| among(word, ABOUT)) || among(owner, SWITCHES) {
        return None;
    }
    if after.iter().all(|word| among(word, QUALIFIERS)) {
        return Some(name);
    }
    match name.proof {
        Proof::None if after == [b"hash"] => {
            Some(Name { kind: kinds::PASSWORD_HASH, proof: Proof::Random })
        }
        _ if after.contains(&&b"hash"[..]) => None,
        Proof::None if shouts => Some(name.needing(Proof::Mixed)),
        Proof::None | Proof::Mixed => Some(name.needing(Proof::Random)),
        Proof::Random if list[at].ends_with(b"s") => Some(name.needing(Proof::Unmistakable)),
        _ => None,
    }
}

/// The meaning of a word alone. Some are glued to their owner, as in `PGPASSWORD` and `apikey`.
fn noun(word: &[u8]) -> Option<(&'static str, Proof)> {
    let ends = |end: &str| word.ends_with(end.as_bytes());
    Some(match word {
        b"pass" | b"pwd" | b"pw" | b"psw" | b"pin" | b"pword" => (kinds::PASSWORD, Proof::Mixed),
        b"psk" | b"passcode" | b"mnemonic" | b"masterauth" | b"rootpw" | b"bindpw" | b"passin"
        | b"passout" | b"passwort" => (kinds::PASSWORD, Proof::None),
        b"authtok" | b"phrase" => (kinds::PASSWORD, Proof::Mixed),
        b"rocommunity" | b"rwcommunity" | b"community" | b"codes" | b"totp" => {
            (kinds::SECRET, Proof::Random)
        }
        b"authorization" => (kinds::AUTHORIZATION, Proof::Mixed),
        b"auth" | b"authentication" => (kinds::AUTHORIZATION, Proof::Random),
        b"credential" | b"credentials" | b"creds" | b"secrets" | b"passwords" | b"salt"
        | b"pepper" => (kinds::SECRET, Proof::Random),
        b"tokens" | b"pat" | b"jwt" | b"bearer" => (kinds::TOKEN, Proof::Random),
        b"sig" | b"signature" | b"hmac" => (kinds::SIGNATURE, Proof::Unmistakable),
        b"session" | b"sessionid" | b"jsessionid" | b"phpsessid" | b"cookie" => {
            (kinds::COOKIE, Proof::Unmistakable)
        }
        b"seed" | b"license" | b"encrypt" | b"ticket" => (kinds::SECRET, Proof::Unmistakable),
        b"key" | b"keys" | b"appid" => (kinds::KEY, Proof::Unmistakable),
        b"bypass" | b"compass" | b"surpass" | b"askpass" | b"overpass" | b"subpass" | b"oldpwd"
        | b"getpass" | b"htpasswd" | b"chpasswd" | b"nopasswd" | b"smbpasswd" => return None,
        _ if ends("pass") && !among(&word[..word.len() - 4], PASS_OWNERS) => {
            (kinds::PASSWORD, Proof::Mixed)
        }
        _ if ends("password")
            || ends("passwd")
            || ends("passphrase")
            || ends("pass")
            || ends("pwd") =>
        {
            (kinds::PASSWORD, Proof::None)
        }
        _ if ends("pw") && among(&word[..word.len() - 2], PASS_OWNERS) => {
            (kinds::PASSWORD, Proof::Mixed)
        }
        _ if ends("secret") => (kinds::SECRET, Proof::Mixed),
        _ if ends("token") => (kinds::TOKEN, Proof::Mixed),
        _ if ends("key") && among(&word[..word.len() - 3], KEY_OWNERS) => {
            (kinds::KEY, Proof::Mixed)
        }
        _ if ends("auth") && word != b"oauth" => (kinds::AUTHORIZATION, Proof::Random),
        _ => return None,
    })
}

/// The meaning of a word with the one before it.
fn refine(word: &[u8], owner: &[u8], shouts: bool) -> Option<Name> {
    let (kind, proof) = noun(word)?;
    let owned = !owner.is_empty();
    let proof = match word {
        // Azure's name for the first of two access keys.
        b"key" if owner == b"primary" => Proof::Unmistakable,
        b"key" | b"keys" if among(owner, HARMLESS_KEYS) => return None,
        b"token" | b"tokens" if among(owner, HARMLESS_TOKENS) => return None,
        b"pass" if among(owner, HARMLESS_PASSES) => return None,
        b"pin" if !shouts && !among(owner, "so user card token sim") && owned => return None,
        b"phrase" if !among(owner, "pass seed recovery secret backup mnemonic") => return None,
        b"phrase" => Proof::None,
        b"codes" if !among(owner, "recovery backup scratch") => return None,
        b"codes" | b"rocommunity" | b"rwcommunity" => Proof::Mixed,
        b"community" if among(owner, "snmp server ro rw read write trap") => Proof::Mixed,
        b"salt" if among(owner, "signing encryption hash password auth") => Proof::Mixed,
        b"pepper" => Proof::Mixed,
        b"key" if owner == b"secret" => Proof::None,
        b"key" if among(owner, KEY_OWNERS) => Proof::Mixed,
        b"keys" if among(owner, KEY_OWNERS) => Proof::Random,
        b"key" if owned || shouts => Proof::Random,
        b"pass" | b"pwd" | b"pw" if owned && shouts => Proof::None,
        b"secret" if shouts || among(owner, KEY_OWNERS) => Proof::None,
        b"auth" if owned => Proof::Mixed,
        b"signature" if among(owner, "amz goog") => Proof::Random,
        _ => proof,
    };
    Some(Name { kind, proof })
}

/// Whether a value is itself the name of a secret, such as `DB_PASSWORD` or `new-password`.
pub fn is_mentioned_in(value: &[u8]) -> bool {
    const NOUNS: &str = "password passwd pass pwd passphrase secret secrets token key apikey \
        credentials credential auth";
    value.len() <= MAX_BYTES && words(value).any(|word| among(word, NOUNS))
}

/// Whether, among secrets, this name only says who or where.
pub fn is_address(name: &[u8]) -> bool {
    among(last_word(name), "user username host hostname port database db dbname name url region")
}

/// Whether a name that ends in this word is that of an id, a place or a setting.
pub fn is_about(word: &[u8]) -> bool {
    among(word, ABOUT)
}
