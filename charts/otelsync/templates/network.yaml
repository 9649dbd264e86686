apiVersion: v1
kind: Service
metadata:
  {{- include "otelsync.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "otelsync.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http{{ if .Values.http.tlsSecret }}, appProtocol: https{{ end }}}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "otelsync.metadata" $ | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ required "ingress.host is required" .host | quote }}
      http:
        paths:
          {{- range .paths }}
          - path: {{ quote . }}
            pathType: Prefix
            backend: {service: {name: {{ include "otelsync.name" $ }}, port: {name: http}}}
          {{- end }}
{{- end }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "otelsync.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "otelsync.selector" . | nindent 6 }}
  {{- /* No Egress: Git, the API server and the collectors' metrics are at addresses and ports that the chart can't know. */}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      from:
        - podSelector:
            matchLabels:
              {{- include "otelsync.selector" . | nindent 14 }}
        {{- with .Values.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
