# Scrapes the annotated pods of one namespace, so it gets a Role there and nothing cluster-wide.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: scraper
  namespace: observability
  annotations:
    otelsync/layers: base, to-gateway
spec:
  mode: statefulset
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
    service:
      pipelines:
        metrics: {receivers: [prometheus]}
