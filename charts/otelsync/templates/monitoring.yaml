{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "otelsync.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "otelsync.selector" . | nindent 6 }}
  endpoints:
    - port: http
      {{- with .Values.http.tlsSecret }}
      {{- $name := printf "%s.%s.svc" (include "otelsync.name" $) $.Release.Namespace }}
      {{- $usual := dict "serverName" $name "ca" (dict "secret" (dict "name" . "key" "ca.crt")) }}
      scheme: https
      tlsConfig: {{ $.Values.serviceMonitor.tlsConfig | default $usual | toJson }}
      {{- end }}
{{- end }}
{{- if .Values.alerts.enabled }}
{{- $ours := printf "namespace=%q, service=%q" .Release.Namespace (include "otelsync.name" .) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "otelsync.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: otelsync
      rules:
        - alert: OtelsyncHasNoLeader
          expr: absent(otelsync_leader{ {{ $ours }} } == 1)
          for: 5m
          labels: {severity: critical}
          annotations: {summary: No replica of otelsync is syncing.}
        - alert: OtelsyncUnitsUnhealthy
          expr: sum by (namespace, service, state) (otelsync_units{ {{ $ours }}, state=~"Failed|Degraded" }) > 0
          for: 10m
          labels: {severity: warning}
          annotations: {summary: Some units have failed or are degraded. `otelsync status` says why.}
        - alert: OtelsyncUnitUnhealthy
          expr: max by (namespace, service, unit, state) (otelsync_unit_unhealthy{ {{ $ours }} })
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: {{ "{{ $labels.unit }} is {{ $labels.state }}. `otelsync status {{ $labels.unit }}` says why." | quote }}
        {{- /* Looking back two minutes bridges a good round and a change of leader, which would restart `for`. */}}
        - alert: OtelsyncCollectorLosing
          expr: max by (namespace, service, unit) (max_over_time(otelsync_unit_flow_trouble{ {{ $ours }}, verdict="Losing" }[2m]))
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: {{ "{{ $labels.unit }} is losing telemetry. `otelsync status {{ $labels.unit }}` says where." | quote }}
        - alert: OtelsyncCollectorBacklogged
          expr: max by (namespace, service, unit) (max_over_time(otelsync_unit_flow_trouble{ {{ $ours }}, verdict="Backlogged" }[2m]))
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: {{ "Telemetry is piling up in {{ $labels.unit }}. `otelsync status {{ $labels.unit }}` says where." | quote }}
        {{- /* With flow off no collector is counted, so this stays silent. */}}
        - alert: OtelsyncFlowUnknown
          expr: >-
            sum by (namespace, service) (otelsync_flow_collectors{ {{ $ours }}, verdict="Unknown" })
            > sum by (namespace, service) (otelsync_flow_collectors{ {{ $ours }} }) / 2
          for: 30m
          labels: {severity: warning}
          annotations: {summary: The flow of most collectors can't be read. `otelsync status UNIT` says why.}
        - alert: OtelsyncPruneHeld
          expr: sum by (namespace, service) (otelsync_held_prunes{ {{ $ours }} }) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A prune waits for confirmation.
            description: {{ printf "It would delete{{ range query `otelsync_unit_prune_held{%s}` | sortByLabel `unit` }} {{ .Labels.unit }}{{ end }}." $ours | quote }}
        - alert: OtelsyncSyncsFailing
          expr: >-
            sum by (namespace, service) (increase(otelsync_syncs_total{ {{ $ours }}, result="failure" }[15m])) > 0
            and sum by (namespace, service) (increase(otelsync_syncs_total{ {{ $ours }}, result="success" }[15m])) == 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: No sync has succeeded for 15 minutes.}
{{- end }}
