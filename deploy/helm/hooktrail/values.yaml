replicas: 3

image:
  # Build deploy/Dockerfile and push it to your own registry.
  repository: hooktrail
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Where people and devices reach the collector. The ingress takes its host from this.
publicUrl: https://hooktrail.example.com

# A Secret that you make, with these keys:
#   database-url    postgres://…
#   signing-key     from `openssl rand -hex 32`; every replica signs with it
#   metrics-token   only for the ServiceMonitor
# Each of its keys is also a file in /etc/hooktrail/secret, for `{ file = "…" }` in the config.
existingSecret: hooktrail

# hooktrail.toml. Changing it restarts the replicas, one at a time.
config: |
  [auth]
  # The ingress controller's addresses, such as ["10.42.0.0/16"].
  trusted_proxies = []

# The image has the shims for Linux on its own processor, and for Windows on x86-64. To serve all of
# a release's, name a volume that holds its files, such as `persistentVolumeClaim: { claimName: shims }`.
shimVolume: {}

# More variables, as in a container's `env`.
env: []

service:
  type: ClusterIP
  port: 7878

ingress:
  enabled: false
  className: ""
  # The controller must pass bodies of 32 MiB, and not buffer event streams.
  annotations: {}
  tlsSecret: ""

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

resources:
  requests: { cpu: 250m, memory: 256Mi }
  limits: { memory: 1Gi }

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
