//! The kinds of secret that are known by their context. Providers' formats bring their own.

pub const PASSWORD: &str = "password";
pub const PASSWORD_HASH: &str = "password-hash";
pub const TOKEN: &str = "token";
pub const KEY: &str = "key";
pub const SECRET: &str = "secret";
pub const AUTHORIZATION: &str = "authorization";
pub const COOKIE: &str = "cookie";
pub const SIGNATURE: &str = "signature";
pub const PRIVATE_KEY: &str = "private-key";
pub const WEBHOOK: &str = "webhook";
pub const EMAIL: &str = "email";
pub const CARD: &str = "card";
/// Not a secret: it is replaced by `[withheld: media]`, and not counted.
pub(super) const MEDIA: &str = "(media)";
/// Text that a pattern should have searched and could not: it is withheld whole.
pub(super) const UNCHECKED: &str = "(unchecked)";

#[rustfmt::skip]
pub(super) const BY_CONTEXT: &[&str] = &[
    PASSWORD, PASSWORD_HASH, TOKEN, KEY, SECRET, AUTHORIZATION, COOKIE, SIGNATURE, PRIVATE_KEY,
    WEBHOOK, EMAIL, CARD,
];
