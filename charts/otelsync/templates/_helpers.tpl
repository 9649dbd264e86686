{{/* NAMESPACE.RELEASE, cut with a hash if it is too long for a label. Objects in the cluster are marked by it. */}}
{{- define "otelsync.instance" -}}
{{- $full := printf "%s.%s" .Release.Namespace .Release.Name -}}
{{- if le (len $full) 63 -}}
{{ $full }}
{{- else -}}
{{ regexReplaceAll "[.-]+$" (trunc 54 $full) "" }}-{{ sha256sum $full | trunc 8 }}
{{- end -}}
{{- end }}

{{- define "otelsync.name" -}}
{{ ternary .Release.Name (printf "%s-otelsync" .Release.Name) (eq .Release.Name "otelsync") | replace "." "-" }}
{{- end }}

{{- define "otelsync.account" -}}
{{ .Values.serviceAccount.name | default (include "otelsync.name" .) }}
{{- end }}

{{- define "otelsync.selector" -}}
app.kubernetes.io/name: otelsync
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "otelsync.labels" -}}
{{ include "otelsync.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "otelsync.metadata" -}}
name: {{ include "otelsync.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "otelsync.labels" . | nindent 2 }}
{{- end }}

{{/* The credentials that are given, each as the Secret and the key that hold it. */}}
{{- define "otelsync.credentials" -}}
{{- range $name, $given := .Values.credentials }}
{{- if $given.existingSecret }}
{{- /* `helm upgrade --reuse-values` from a chart that had no `notifyUrl` brings no key for it. */}}
{{ $name }}: {name: {{ quote $given.existingSecret }}, key: {{ $given.key | default (kebabcase $name) | quote }}}
{{- else if $given.value }}
{{ $name }}: {name: {{ include "otelsync.name" $ }}, key: {{ $name }}}
{{- end }}
{{- end }}
{{- end }}

{{/* The value of --injection. `helm upgrade --reuse-values` from a chart that had no `injection` brings none. */}}
{{- define "otelsync.injection" -}}
{{- $injection := .Values.injection | default dict -}}
{{ $injection.enabled | default false | ternary ($injection.method | default "policy") "off" }}
{{- end }}
