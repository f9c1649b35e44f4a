apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hooktrail.metadata" . | nindent 2 }}
data:
  hooktrail.toml: {{ .Values.config | toJson }}
