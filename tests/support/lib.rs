//! Starts the built binaries for tests, and talks to them as their users do.

pub mod answers;
mod collector;
mod database;
mod device;
mod machine;
mod receiver;
pub mod recordings;
mod terminal;

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use collector::Collector;
pub use database::Database;
pub use device::{Device, event, gzip, inventory, record};
pub use hooktrail::store::Engine;
pub use machine::{Machine, succeed};
pub use receiver::{Receiver, Request};
pub use terminal::Terminal;

/// Long enough for a loaded machine. A test that passes never waits for it.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Makes a test for each engine out of every `async fn name(engine: Engine)` listed.
#[macro_export]
macro_rules! on_both_engines {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn sqlite() {
                super::$name($crate::Engine::Sqlite).await;
            }

            #[tokio::test]
            #[ignore = "needs Postgres; run tests/run"]
            async fn postgres() {
                super::$name($crate::Engine::Postgres).await;
            }
        }
    )+};
}

/// Asks again and again until `look` finds something.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// A program of this workspace, from the folder that the running test was built into.
pub fn binary(name: &str) -> PathBuf {
    let running = std::env::current_exe().unwrap();
    let built =
        running.ancestors().skip(1).take(2).map(|folder| folder.join(name)).find(|it| it.exists());
    built.unwrap_or_else(|| panic!("{name} is not built; run `cargo build` first"))
}

/// A path under `tests/`.
pub fn path(relative: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A loopback port on which nothing listens, for a program that cannot choose its own.
///
/// A closed connection lingers on it for a minute. Meanwhile the kernel gives the port to nobody
/// else, but a server that asks for it with `SO_REUSEADDR` gets it.
pub fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let _client = TcpStream::connect(address).unwrap();

    // The end that closes first is the one that lingers.
    drop(listener.accept().unwrap());
    address.port()
}
