//! The Ed25519 keys. None of them is ever taken from the database.

use std::fmt;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Context;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use serde::{Deserialize, Deserializer};

use super::Setup;
use super::files;
use crate::base::random;
use crate::base::text::strip_bom;
use crate::base::values::{Secret, parsed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

#[derive(Clone)]
pub struct PrivateKey(SigningKey);

/// The keys whose signatures count.
#[derive(Clone, Debug, Default)]
pub struct Trusted(pub Vec<PublicKey>);

/// Why a signature does not count.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Distrust {
    #[error("has no valid signature")]
    Invalid,
    #[error("is signed with the key {0}, which is not trusted here")]
    Stranger(String),
}

fn unhex<const COUNT: usize>(text: &str) -> Option<[u8; COUNT]> {
    hex::decode(strip_bom(text).trim()).ok()?.try_into().ok()
}

impl FromStr for PublicKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = unhex(text).and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok());
        key.map(Self).ok_or("expected a public key as `hooktrail checkpoint key` prints it")
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0.as_bytes()))
    }
}

impl<'de> Deserialize<'de> for PublicKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parsed(deserializer)
    }
}

impl FromStr for PrivateKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = unhex(text).map(|seed| Self(SigningKey::from_bytes(&seed)));
        key.ok_or("a signing key is 64 hex digits, as `openssl rand -hex 32` makes them")
    }
}

impl<'de> Deserialize<'de> for PrivateKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Secret::deserialize(deserializer)?.expose().parse().map_err(serde::de::Error::custom)
    }
}

impl PrivateKey {
    /// Where the key is, unless the config has it.
    pub fn path(setup: &Setup) -> anyhow::Result<PathBuf> {
        Ok(setup.places.data_dir()?.join("signing.key"))
    }

    pub fn find(setup: &Setup) -> anyhow::Result<Option<Self>> {
        if let Some(key) = &setup.settings.signing_key {
            return Ok(Some(key.clone()));
        }
        let path = Self::path(setup)?;
        let key = files::read(&path)?.map(|text| text.parse().map_err(anyhow::Error::msg));
        key.transpose().with_context(|| format!("cannot use {}", path.display()))
    }

    /// If two processes make a key at once, both get the first.
    pub(super) fn create(setup: &Setup) -> anyhow::Result<Self> {
        let path = Self::path(setup)?;
        let created = files::draft(&path, &hex::encode(random::bytes::<32>())).and_then(|draft| {
            draft.as_file().sync_all()?;
            draft.persist_noclobber(&path).map_err(|failure| failure.error)
        });
        match created {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                Err(error).with_context(|| format!("cannot create {}", path.display()))
            }
            _ => Self::find(setup)?.context("the new signing key has vanished"),
        }
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    /// The signature, in hex.
    pub(super) fn sign(&self, message: &str) -> String {
        hex::encode(self.0.sign(message.as_bytes()).to_bytes())
    }
}

impl Trusted {
    /// This installation's own key, if it has one, and `proof.trusted_keys`.
    pub fn of(setup: &Setup) -> anyhow::Result<Self> {
        let own = PrivateKey::find(setup)?.map(|key| key.public());
        Ok(Self(own.into_iter().chain(setup.settings.trusted_keys.iter().copied()).collect()))
    }

    /// `key` and `signature` are in hex.
    pub(super) fn check(&self, key: &str, message: &str, signature: &str) -> Result<(), Distrust> {
        let key: PublicKey = key.parse().map_err(|_| Distrust::Invalid)?;
        let signature = Signature::from_bytes(&unhex(signature).ok_or(Distrust::Invalid)?);
        key.0.verify_strict(message.as_bytes(), &signature).map_err(|_| Distrust::Invalid)?;
        if self.0.contains(&key) { Ok(()) } else { Err(Distrust::Stranger(key.to_string())) }
    }
}
