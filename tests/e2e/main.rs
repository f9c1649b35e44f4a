//! Both binaries together, with the real agents and a real Prometheus.

mod claude_code;
mod codex;
mod faults;
mod owners;
mod prometheus;
mod releases;
mod secrets;
