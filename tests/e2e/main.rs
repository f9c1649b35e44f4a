//! Both binaries together, with the real agents and a real Prometheus.

mod claude_code;
mod codex;
mod coverage;
mod enrolment;
mod faults;
mod gemini_and_copilot;
mod import;
mod inventory;
mod owners;
mod playbooks;
mod prometheus;
mod prometheus_figures;
mod prompts;
mod record;
mod releases;
mod secrets;
mod usage;
mod waits;
mod windows;
