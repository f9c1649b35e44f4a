{{- define "hooktrail.name" -}}
{{- ternary .Release.Name (printf "%s-hooktrail" .Release.Name) (contains "hooktrail" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "hooktrail.selector" -}}
app.kubernetes.io/name: hooktrail
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hooktrail.metadata" -}}
name: {{ include "hooktrail.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "hooktrail.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
