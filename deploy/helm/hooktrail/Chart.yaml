apiVersion: v2
name: hooktrail
description: An audit and telemetry collector for coding agents, as several replicas on one Postgres
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
