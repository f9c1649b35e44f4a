//! Both binaries together, with real agents, Prometheus and Chromium.
