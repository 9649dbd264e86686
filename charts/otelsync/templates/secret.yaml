{{- $data := dict }}
{{- range $name, $given := .Values.credentials }}
{{- if and $given.value (not $given.existingSecret) }}
{{- $_ := set $data $name (b64enc $given.value) }}
{{- end }}
{{- end }}
{{- with $data }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "otelsync.metadata" $ | nindent 2 }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
