# Scrapes the annotated pods of one namespace, so it gets a Role there and nothing cluster-wide.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: scraper
  namespace: observability
spec:
  mode: statefulset
  image: otel/opentelemetry-collector-k8s:0.165.0
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  securityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  config:
    receivers:
      prometheus:
        config:
          scrape_configs:
            - job_name: pods
              kubernetes_sd_configs:
                - role: pod
                  namespaces: {names: [observability]}
              relabel_configs:
                - source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scrape]
                  regex: "true"
                  action: keep
                - source_labels: [__meta_kubernetes_pod_ip, __meta_kubernetes_pod_annotation_prometheus_io_port]
                  regex: (.+);(.+)
                  replacement: $$1:$$2
                  target_label: __address__
    exporters:
      otlp_grpc:
        endpoint: gateway-collector:4317
        tls: {insecure: true}
    service:
      pipelines:
        metrics: {receivers: [prometheus], exporters: [otlp_grpc]}
