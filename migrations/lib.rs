//! The schema for each engine, embedded. It is a crate so that a packaged collector has it too.
//!
//! A released migration is never edited: add a new one, for both engines.

use sqlx::migrate::Migrator;

pub static SQLITE: Migrator = sqlx::migrate!("./sqlite");
pub static POSTGRES: Migrator = sqlx::migrate!("./postgres");
