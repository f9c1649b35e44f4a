//! The benchmark. Run it through `tests/benchmark`; docs/performance.md has the method.

mod collector;
mod detection;
mod devices;
mod fleet;
mod followers;
mod import;
mod load;
mod prompts_and_usage;
mod report;
mod search;
mod shim;

use hooktrail_tests::Engine;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let records = arguments.iter().skip_while(|word| *word != "--records").nth(1);
    let records =
        records.map_or(2_000_000, |count| count.parse().expect("--records takes a number"));
    for part in &arguments {
        match part.as_str() {
            "shim" => {
                shim::measure().await;
                import::measure().await;
            }
            "sqlite" => collector::measure(Engine::Sqlite, records).await,
            "postgres" => collector::measure(Engine::Postgres, records).await,
            "devices-sqlite" => devices::measure(Engine::Sqlite).await,
            "devices-postgres" => devices::measure(Engine::Postgres).await,
            "month-sqlite" => prompts_and_usage::measure(Engine::Sqlite).await,
            "month-postgres" => prompts_and_usage::measure(Engine::Postgres).await,
            _ => {}
        }
    }
}
