# The logs of all containers on each node, less those of the pod that reads them.
apiVersion: otelsync/v1
kind: Layer
metadata: {name: pod-logs}
spec:
  mode: daemonset
  # containerd lets root's group read the files.
  podSecurityContext: {supplementalGroups: [0]}
  volumes:
    - {name: pod-logs, hostPath: {path: /var/log/pods}}
  volumeMounts:
    - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
  config:
    receivers:
      file_log/pods:
        include: [/var/log/pods/*/*/*.log]
        exclude: ["/var/log/pods/*_${env:POD_NAME}_*/*/*.log"]
        start_at: end
        include_file_name: false
        include_file_path: true
        retry_on_failure: {enabled: true}
        operators:
          - {type: container, max_log_size: 102400}
    service:
      pipelines:
        logs: {receivers: [file_log/pods]}
