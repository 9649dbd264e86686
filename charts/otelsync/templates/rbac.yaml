{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "otelsync.account" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "otelsync.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $instance := include "otelsync.instance" . }}
{{- $text := .Files.Get "rules.yaml" | replace "the-instance" $instance | replace "the-token" (printf "%s-token" (include "otelsync.name" .)) }}
{{- $table := get (fromYaml $text) (empty .Values.rbac.namespaces | ternary "cluster" "confined") }}
{{- $rules := $table.work }}
{{- $home := $table.home }}
{{- if not (include "otelsync.credentials" . | fromYaml).apiToken }}
{{- $home = concat $home $table.token }}
{{- end }}
{{- range concat .Values.ceiling.allow (empty .Values.adopt | ternary list (list "adopt")) }}
{{- $rules = concat $rules (get $table . | default list) }}
{{- end }}
{{- if (.Values.rollout | default dict).enabled }}
{{- $rules = concat $rules $table.rollout }}
{{- end }}
{{- $rules = concat $rules (get $table (printf "injection-%s" (include "otelsync.injection" .)) | default list) }}
{{- if (.Values.flow | default dict).readLogs }}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "pods/log") "verbs" (list "get")) }}
{{- end }}
{{- $byNamespace := deepCopy (.Values.rbac.namespaceRules | default dict) }}
{{- range .Values.rbac.secretNamespaces }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "create" "delete" "get" "list" "patch" "watch") }}
{{- $_ := set $byNamespace . (append (get $byNamespace . | default list) $rule) }}
{{- end }}
{{- range .Values.ceiling.rules }}
{{- $parts := splitn ":" 2 . }}
{{- $verbs := splitList "+" $parts._0 }}
{{- if hasPrefix "/" $parts._1 }}
{{- $rules = append $rules (dict "nonResourceURLs" (list $parts._1) "verbs" $verbs) }}
{{- else }}
{{- $placed := splitn "@" 2 $parts._1 }}
{{- $named := splitn "=" 2 $placed._0 }}
{{- $path := splitn "/" 2 $named._0 }}
{{- $name := splitn "." 2 $path._0 }}
{{- $resource := list $name._0 $path._1 | compact | join "/" }}
{{- $rule := dict "apiGroups" (list ($name._1 | default "")) "resources" (list $resource) "verbs" $verbs }}
{{- with $named._1 }}
{{- $_ := set $rule "resourceNames" (list .) }}
{{- end }}
{{- with $placed._1 }}
{{- $_ := set $byNamespace . (append (get $byNamespace . | default list) $rule) }}
{{- else }}
{{- $rules = append $rules $rule }}
{{- end }}
{{- end }}
{{- end }}
{{- $rules = concat $rules .Values.rbac.extraRules | uniq }}
{{- $roles := list (dict "namespace" .Release.Namespace "suffix" "-state" "rules" $home) }}
{{- range .Values.rbac.namespaces | default (list "") | uniq }}
{{- $roles = append $roles (dict "namespace" . "suffix" "" "rules" $rules) }}
{{- end }}
{{- range $namespace, $extra := omit $byNamespace "" }}
{{- $roles = append $roles (dict "namespace" $namespace "suffix" "-extra" "rules" $extra) }}
{{- end }}
{{- range $roles }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" (printf "otelsync-%s%s" $instance .suffix) "labels" (include "otelsync.labels" $ | fromYaml) }}
{{- if .namespace }}
{{- $_ := set $metadata "namespace" .namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range .rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "otelsync.account" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
