# Runs on every node. It collects the node's metrics, and its pods' logs and metrics.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: agent
  namespace: observability
  annotations:
    otelsync/layers: base, to-gateway, pod-logs@v1, host-metrics@v1, kubelet-metrics@v1, kubernetes-attributes-on-node@v1
spec:
  # Under kind and kubeadm a kubelet signs its own certificate, which can't be verified. The price is that whoever can
  # pose as the kubelet gets this pod's token. Remove `spec` if your cluster signs those certificates.
  config: {receivers: {kubelet_stats: {insecure_skip_verify: true}}}
