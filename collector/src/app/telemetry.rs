//! The collector's own logs and traces.
//!
//! Traces go out only if the standard `OTEL_*` variables ask for them.

use std::io::IsTerminal;
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry::{Key, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Level;
use tracing_subscriber::filter::{FilterExt, LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

const NAME: &str = "hooktrail";
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

/// Keep it until the process ends.
pub struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    pub fn start() -> Self {
        let level =
            EnvFilter::try_from_env("HOOKTRAIL_LOG").unwrap_or_else(|_| "info,sqlx=warn".into());
        // Axum quotes the query that it rejects, which may hold what somebody searched for.
        let no_queries = Targets::new()
            .with_default(LevelFilter::TRACE)
            .with_target("axum::rejection", LevelFilter::OFF);
        let logs = fmt::layer().with_writer(std::io::stderr);
        let logs =
            logs.with_ansi(std::io::stderr().is_terminal()).with_filter(level.and(no_queries));
        let provider = wants_traces().then(provider).transpose();
        let traces = provider.as_ref().ok().and_then(Option::as_ref).map(|provider| {
            let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer(NAME));
            layer.with_filter(Targets::new().with_target(NAME, Level::INFO))
        });
        tracing_subscriber::registry().with(logs).with(traces).init();
        Self(provider.unwrap_or_else(|error| {
            tracing::warn!(%error, "the collector's own traces are off");
            None
        }))
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.take().map(|it| it.shutdown_with_timeout(FLUSH_TIMEOUT)) {
            tracing::warn!(%error, "cannot send the last traces");
        }
    }
}

fn setting(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_ascii_lowercase();
    (!value.is_empty()).then_some(value)
}

fn exporter_setting(name: &str) -> Option<String> {
    setting(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| setting(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn wants_traces() -> bool {
    setting("OTEL_SDK_DISABLED").as_deref() != Some("true")
        && match setting("OTEL_TRACES_EXPORTER") {
            Some(exporters) => exporters.split(',').any(|exporter| exporter.trim() == "otlp"),
            None => exporter_setting("ENDPOINT").is_some(),
        }
}

fn provider() -> anyhow::Result<SdkTracerProvider> {
    anyhow::ensure!(
        exporter_setting("PROTOCOL").is_none_or(|protocol| protocol == "http/protobuf"),
        "OTEL_EXPORTER_OTLP_PROTOCOL can only be http/protobuf"
    );
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build()?;
    let mut resource = Resource::builder()
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let given = Resource::builder().build().get(&Key::new("service.name"));
    if given.is_none_or(|name| name.as_str().starts_with("unknown_service")) {
        resource = resource.with_service_name(NAME);
    }
    let provider = SdkTracerProvider::builder().with_resource(resource.build());
    Ok(provider.with_batch_exporter(exporter).build())
}
