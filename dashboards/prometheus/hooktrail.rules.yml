# Counters and histograms are each collector's own, so they are summed. Gauges are read from the
# database, and every collector reports the same value.
#
# `rate` and `increase` miss what a series already held when it first appeared, such as a guard that
# failed on its very first run. So the first value of each new series is added, here and in the panels.
groups:
  - name: hooktrail.recording
    rules:
      - record: hook:hooktrail_hook_duration_seconds:p95_10m
        expr: |
          histogram_quantile(0.95, sum by (agent, event, hook, le) (
            increase(hooktrail_hook_duration_seconds_bucket[10m])
            or label_replace(
              min_over_time(hooktrail_hook_duration_seconds_bucket[10m])
                unless last_over_time(hooktrail_hook_duration_seconds_bucket[1h] offset 10m),
              "part", "first", "", "")))
      - record: hook:hooktrail_hook_runs:rate10m
        expr: |
          sum by (agent, event, hook) (
            rate(hooktrail_hook_verdicts_total[10m])
            or label_replace(
              min_over_time(hooktrail_hook_verdicts_total[10m])
                unless last_over_time(hooktrail_hook_verdicts_total[1h] offset 10m),
              "part", "first", "", "") / 600)
      - record: hook:hooktrail_hook_failed_open:increase10m
        expr: |
          sum by (agent, event, hook) (
            increase(hooktrail_hook_failed_open_total[10m])
            or label_replace(
              min_over_time(hooktrail_hook_failed_open_total[10m])
                unless last_over_time(hooktrail_hook_failed_open_total[1h] offset 10m),
              "part", "first", "", ""))

  - name: hooktrail.alerts
    rules:
      - alert: HooktrailSlowHook
        # Only the hooks that every tool call or prompt waits for, and only with 10 runs or more.
        expr: |
          hook:hooktrail_hook_duration_seconds:p95_10m{event=~"PreToolUse|PostToolUse|UserPromptSubmit"} > 1
          and hook:hooktrail_hook_runs:rate10m * 600 >= 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.hook }} on {{ $labels.event }} takes {{ $value | humanizeDuration }} at p95"

      - alert: HooktrailGuardFailingOpen
        expr: hook:hooktrail_hook_failed_open:increase10m > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.hook }} on {{ $labels.event }} crashed or timed out, and the action went ahead"

      - alert: HooktrailIngestStalled
        # A quiet night is no stall: devices must have records that they cannot deliver.
        expr: |
          (time() - max(hooktrail_last_batch_timestamp_seconds) > 600)
          and (max(hooktrail_device_backlog_records) > 0 and max(hooktrail_devices{state="active"}) > 0
               or sum(rate(hooktrail_ingest_refusals_total{status="503"}[10m])) > 0)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Devices have records to deliver, and none has been stored for 10 minutes

      - alert: HooktrailDown
        # A scrape needs the database to check its token, so this also covers the database.
        # Targets can also vanish, as when Kubernetes has no pods.
        expr: max(up{job=~".*hooktrail.*"}) == 0 or max(absent(up{job=~".*hooktrail.*"}))
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No collector answers

      - alert: HooktrailCoverageLow
        # Somebody is always on leave, so it takes a tenth of the roster. Without one it never fires.
        expr: |
          sum(max by (state) (hooktrail_coverage_people{roster="listed", state!~"covered|outdated"}))
            / sum(max by (state) (hooktrail_coverage_people{roster="listed"})) > 0.1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the roster are not known to report"

      - alert: HooktrailRecordsDropped
        expr: |
          sum by (reason) (
            increase(hooktrail_records_dropped_total[1h])
            or label_replace(
              min_over_time(hooktrail_records_dropped_total[1h])
                unless last_over_time(hooktrail_records_dropped_total[1h] offset 1h),
              "part", "first", "", "")) > 0
        labels:
          severity: warning
        annotations:
          summary: "Devices lost records: {{ $labels.reason }}"

  # These read the collector's own list of what needs attention, which the Overview shows too.
  - name: hooktrail.attention
    rules:
      - alert: HooktrailLogNotWhole
        expr: max(hooktrail_attention{kind="log-not-whole"}) > 0
        labels:
          severity: critical
        annotations:
          summary: The log does not match its chain; run hooktrail verify

      - alert: HooktrailFollowerBehind
        expr: |
          max by (follower) (label_replace(
            hooktrail_attention{kind="follower-behind"}, "follower", "$1", "name", "(.*)")) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.follower }} is {{ $value }} records behind the log"

      - alert: HooktrailExportBehind
        expr: |
          max by (export) (label_replace(
            hooktrail_attention{kind=~"export-behind|export-failing"}, "export", "$1", "name", "(.*)")) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "The export {{ $labels.export }} is behind the log, or failing"

      - alert: HooktrailNeedsAttention
        # Every kind that has no alert of its own, so a kind that a later release adds is covered.
        expr: |
          max by (kind, severity, name) (hooktrail_attention{severity!="info",
            kind!~"log-not-whole|follower-behind|export-behind|export-failing|failed-open|not-reporting"}) > 0
        for: 2m
        annotations:
          summary: "Needs attention: {{ $labels.kind }}{{ with $labels.name }} ({{ . }}){{ end }}. The Overview has the details"
