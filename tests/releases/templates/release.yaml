{{- $name := printf "%s-opentelemetry-collector" .Release.Name }}
{{- $selector := dict "app.kubernetes.io/name" "opentelemetry-collector" "app.kubernetes.io/instance" .Release.Name "component" "collector" }}
{{- $labels := merge (dict "helm.sh/chart" "collector-1.0.0" "app.kubernetes.io/part-of" "opentelemetry-collector") $selector }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels | toJson }}
{apiVersion: v1, kind: ServiceAccount, metadata: {{ $metadata }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ $metadata }}
rules:
  - {apiGroups: [""], resources: [events, pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }} }]
---
apiVersion: v1
kind: ConfigMap
metadata: {{ $metadata }}
data:
  relay: |
    receivers:
      otlp: {protocols: {grpc: {endpoint: "${env:MY_POD_IP}:4317"}}}
      k8s_events: {namespaces: [{{ .Release.Namespace }}]}
    exporters: {debug: {}}
    extensions: {health_check: {endpoint: "${env:MY_POD_IP}:13133"}}
    service:
      extensions: [health_check]
      pipelines: {logs: {receivers: [otlp, k8s_events], exporters: [debug]}}
---
apiVersion: v1
kind: Service
metadata: {{ $metadata }}
spec:
  selector: {{ toJson $selector }}
  ports: [{name: otlp, port: 4317, targetPort: 4317, appProtocol: grpc}]
---
apiVersion: apps/v1
kind: {{ .Values.kind }}
metadata: {{ $metadata }}
spec:
  {{- if eq .Values.kind "StatefulSet" }}
  serviceName: {{ $name }}
  replicas: 2
  {{- end }}
  selector: {matchLabels: {{ toJson $selector }} }
  template:
    metadata:
      labels: {{ toJson $selector }}
      annotations: {checksum/config: abc}
    spec:
      serviceAccountName: {{ $name }}
      tolerations: [{operator: Exists}]
      containers:
        - name: opentelemetry-collector
          image: collector:0.165.0
          args: [--config=/conf/relay.yaml]
          env: [{name: MY_POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          ports:
            - name: otlp
              containerPort: 4317
              {{- if eq .Values.kind "DaemonSet" }}
              hostPort: 4317
              {{- end }}
          readinessProbe: {httpGet: {path: /, port: 13133}}
          volumeMounts: [{name: config, mountPath: /conf}]
      volumes:
        - {name: config, configMap: {name: {{ $name }}, items: [{key: relay, path: relay.yaml}]}}
