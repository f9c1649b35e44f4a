# promtool test rules hooktrail.rules.test.yml
rule_files: [hooktrail.rules.yml]
evaluation_interval: 1m

tests:
  - name: a slow guard fires, and a fast or rare one does not
    interval: 1m
    input_series:
      - {series: 'hooktrail_hook_duration_seconds_bucket{agent="codex",event="PreToolUse",hook="slow.sh",le="1"}', values: 0x40}
      - {series: 'hooktrail_hook_duration_seconds_bucket{agent="codex",event="PreToolUse",hook="slow.sh",le="5"}', values: 0+10x40}
      - {series: 'hooktrail_hook_duration_seconds_bucket{agent="codex",event="PreToolUse",hook="slow.sh",le="+Inf"}', values: 0+10x40}
      - {series: 'hooktrail_hook_verdicts_total{agent="codex",event="PreToolUse",hook="slow.sh"}', values: 0+10x40}
      - {series: 'hooktrail_hook_duration_seconds_bucket{agent="codex",event="PreToolUse",hook="fast.sh",le="1"}', values: 0+10x40}
      - {series: 'hooktrail_hook_duration_seconds_bucket{agent="codex",event="PreToolUse",hook="fast.sh",le="+Inf"}', values: 0+10x40}
      - {series: 'hooktrail_hook_verdicts_total{agent="codex",event="PreToolUse",hook="fast.sh"}', values: 0+10x40}
      - {series: 'hooktrail_hook_duration_seconds_bucket{agent="codex",event="PreToolUse",hook="rare.sh",le="5"}', values: 0+0.5x40}
      - {series: 'hooktrail_hook_duration_seconds_bucket{agent="codex",event="PreToolUse",hook="rare.sh",le="+Inf"}', values: 0+0.5x40}
      - {series: 'hooktrail_hook_verdicts_total{agent="codex",event="PreToolUse",hook="rare.sh"}', values: 0+0.5x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: HooktrailSlowHook}
      - eval_time: 30m
        alertname: HooktrailSlowHook
        exp_alerts:
          - exp_labels: {severity: warning, agent: codex, event: PreToolUse, hook: slow.sh}
            exp_annotations: {summary: slow.sh on PreToolUse takes 4.8s at p95}

  - name: one failure fires, also on a guard's first run, and then resolves
    interval: 1m
    input_series:
      - {series: 'hooktrail_hook_failed_open_total{agent="codex",event="PreToolUse",hook="old.sh"}', values: 0x19 1x40}
      - {series: 'hooktrail_hook_failed_open_total{agent="codex",event="PreToolUse",hook="new.sh"}', values: _x20 1x40}
    alert_rule_test:
      - {eval_time: 15m, alertname: HooktrailGuardFailingOpen}
      - eval_time: 23m
        alertname: HooktrailGuardFailingOpen
        exp_alerts:
          - exp_labels: {severity: critical, agent: codex, event: PreToolUse, hook: old.sh}
            exp_annotations: {summary: "old.sh on PreToolUse crashed or timed out, and the action went ahead"}
          - exp_labels: {severity: critical, agent: codex, event: PreToolUse, hook: new.sh}
            exp_annotations: {summary: "new.sh on PreToolUse crashed or timed out, and the action went ahead"}
      - {eval_time: 40m, alertname: HooktrailGuardFailingOpen}

  - name: silence is a stall only when devices have a backlog
    interval: 1m
    input_series:
      - {series: hooktrail_last_batch_timestamp_seconds, values: 0x60}
      - {series: hooktrail_device_backlog_records, values: 0x30 500x30}
      - {series: 'hooktrail_devices{state="active"}', values: 3x60}
    alert_rule_test:
      - {eval_time: 30m, alertname: HooktrailIngestStalled}
      - eval_time: 40m
        alertname: HooktrailIngestStalled
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Devices have records to deliver, and none has been stored for 10 minutes"}

  - name: the collectors are down only when all of them are
    interval: 1m
    input_series:
      - {series: 'up{job="hooktrail",instance="a"}', values: 0x30}
      - {series: 'up{job="hooktrail",instance="b"}', values: 1x15 0x15}
    alert_rule_test:
      - {eval_time: 15m, alertname: HooktrailDown}
      - eval_time: 25m
        alertname: HooktrailDown
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: {summary: No collector answers}}

  - name: the collectors are down when their targets have vanished
    interval: 1m
    input_series:
      - {series: 'up{job="hooktrail",instance="a"}', values: 1x10 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: HooktrailDown}
      - eval_time: 25m
        alertname: HooktrailDown
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: {summary: No collector answers}}

  - name: lag and drops
    interval: 1m
    input_series:
      - {series: 'hooktrail_attention{kind="follower-behind",severity="warning",name="views"}', values: 0+20x30}
      - {series: 'hooktrail_records_dropped_total{reason="spool-full"}', values: 0x10 40x20}
    alert_rule_test:
      - eval_time: 30m
        alertname: HooktrailFollowerBehind
        exp_alerts:
          - exp_labels: {severity: warning, follower: views}
            exp_annotations: {summary: views is 600 records behind the log}
      - eval_time: 30m
        alertname: HooktrailRecordsDropped
        exp_alerts:
          - exp_labels: {severity: warning, reason: spool-full}
            exp_annotations: {summary: "Devices lost records: spool-full"}

  - name: an export that stands still, and a log that was changed
    interval: 1m
    input_series:
      - {series: 'hooktrail_attention{kind="export-behind",severity="warning",name="siem"}', values: 0+60x30}
      - {series: 'hooktrail_attention{kind="log-not-whole",severity="critical"}', values: 0x20 2x10}
    alert_rule_test:
      - {eval_time: 20m, alertname: HooktrailExportBehind}
      - {eval_time: 20m, alertname: HooktrailLogNotWhole}
      - eval_time: 30m
        alertname: HooktrailExportBehind
        exp_alerts:
          - exp_labels: {severity: warning, export: siem}
            exp_annotations: {summary: "The export siem is behind the log, or failing"}
      - eval_time: 30m
        alertname: HooktrailLogNotWhole
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: The log does not match its chain; run hooktrail verify}

  - name: whatever else needs attention fires with its own severity, but a wait or one absentee does not
    interval: 1m
    input_series:
      - {series: 'hooktrail_attention{kind="critical-findings",severity="critical"}', values: 0x10 1x20}
      - {series: 'hooktrail_attention{kind="channel-failing",severity="critical",name="team"}', values: _x10 1x20}
      - {series: 'hooktrail_attention{kind="waiting",severity="info"}', values: 3x30}
      - {series: 'hooktrail_attention{kind="device-gaps",severity="warning"}', values: 0x20 3x10}
      - {series: 'hooktrail_attention{kind="not-reporting",severity="warning"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: HooktrailNeedsAttention}
      - eval_time: 30m
        alertname: HooktrailNeedsAttention
        exp_alerts:
          - exp_labels: {severity: critical, kind: critical-findings}
            exp_annotations: {summary: "Needs attention: critical-findings. The Overview has the details"}
          - exp_labels: {severity: critical, kind: channel-failing, name: team}
            exp_annotations: {summary: "Needs attention: channel-failing (team). The Overview has the details"}
          - exp_labels: {severity: warning, kind: device-gaps}
            exp_annotations: {summary: "Needs attention: device-gaps. The Overview has the details"}

  - name: coverage is low once a tenth of the roster is missing, whoever else has a machine
    interval: 1m
    input_series:
      - {series: 'hooktrail_coverage_people{roster="listed",state="covered"}', values: 90x80 75x120}
      - {series: 'hooktrail_coverage_people{roster="listed",state="outdated"}', values: 5x200}
      - {series: 'hooktrail_coverage_people{roster="listed",state="silent"}', values: 5x80 20x120}
      - {series: 'hooktrail_coverage_people{roster="unlisted",state="silent"}', values: 50x200}
    alert_rule_test:
      - {eval_time: 80m, alertname: HooktrailCoverageLow}
      - eval_time: 200m
        alertname: HooktrailCoverageLow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 20% of the roster are not known to report}
