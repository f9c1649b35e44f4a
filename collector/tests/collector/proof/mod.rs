//! `verify`, checkpoints, keys, bundles, backups and the move to Postgres.

mod bundles;
mod copies;
mod keys;
mod routine;
mod tampering;
