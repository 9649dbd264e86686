# Each node's processors, memory, disks, file systems and network.
apiVersion: otelsync/v1
kind: Layer
metadata: {name: host-metrics}
spec:
  mode: daemonset
  volumes:
    - {name: host-root, hostPath: {path: /}}
  volumeMounts:
    - {name: host-root, mountPath: /hostfs, readOnly: true, mountPropagation: HostToContainer}
  config:
    receivers:
      host_metrics:
        root_path: /hostfs
        collection_interval: 30s
        scrapers:
          cpu: {}
          disk: {}
          filesystem:
            # Containers' own mounts come and go, and only root may look into them.
            exclude_mount_points:
              match_type: regexp
              mount_points: ["^/(dev|proc|run|snap|sys|var/lib/(containerd|containers|docker|kubelet))(/|$$)"]
            exclude_fs_types:
              match_type: strict
              fs_types: [iso9660, overlay, squashfs]
          load: {}
          memory: {}
          network: {}
    service:
      pipelines:
        metrics: {receivers: [host_metrics]}
