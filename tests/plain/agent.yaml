# Runs on every node, reads its kubelet, and adds each pod's metadata.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: agent
  namespace: observability
spec:
  mode: daemonset
  image: otel/opentelemetry-collector-k8s:0.165.0
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 256Mi}
  securityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  config:
    receivers:
      kubelet_stats:
        auth_type: serviceAccount
        endpoint: https://${env:K8S_NODE_NAME}:10250
        # Under kind and kubeadm a kubelet signs its own certificate, which can't be verified. The price is that whoever
        # can pose as the kubelet gets this pod's token. Remove this line if your cluster signs those certificates.
        insecure_skip_verify: true
    processors:
      k8s_attributes:
        filter: {node_from_env_var: K8S_NODE_NAME}
        pod_association:
          - sources: [{from: resource_attribute, name: k8s.pod.uid}]
    exporters:
      otlp_grpc:
        endpoint: gateway-collector:4317
        tls: {insecure: true}
    service:
      pipelines:
        metrics: {receivers: [kubelet_stats], processors: [k8s_attributes], exporters: [otlp_grpc]}
