# Generated from the chart. To update it, run the tests with OTELSYNC_UPDATE=1.
# Before you apply it, set --repo and the image.
apiVersion: v1
kind: Namespace
metadata:
  name: otelsync
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: otelsync
  namespace: "otelsync"
  labels:
    app.kubernetes.io/name: otelsync
    app.kubernetes.io/instance: "otelsync"
    app.kubernetes.io/version: "0.2.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: otelsync
    app.kubernetes.io/name: otelsync
    app.kubernetes.io/version: 0.2.0
  name: otelsync-otelsync.otelsync
rules:
  - {"nonResourceURLs":["/metrics"],"verbs":["get"]}
  - {"nonResourceURLs":["/metrics/slis"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":[""],"resources":["endpoints"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["create","get","list","patch","watch"]}
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["nodes/metrics"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["nodes/pods"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["nodes/stats"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["persistentvolumeclaims"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["persistentvolumes"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["replicationcontrollers"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["resourcequotas"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["serviceaccounts"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["apps"],"resources":["deployments"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["apps"],"resources":["replicasets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps"],"resources":["statefulsets"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["autoscaling"],"resources":["horizontalpodautoscalers"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["batch"],"resources":["cronjobs"],"verbs":["get","list","watch"]}
  - {"apiGroups":["batch"],"resources":["jobs"],"verbs":["get","list","watch"]}
  - {"apiGroups":["cert-manager.io"],"resources":["certificates"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["cert-manager.io"],"resources":["issuers"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["config.openshift.io"],"resources":["infrastructures/status"],"verbs":["get"]}
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["create","get","update"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["get","list","watch"]}
  - {"apiGroups":["events.k8s.io"],"resources":["events"],"verbs":["create","get","list","watch"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["httproutes"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["monitoring.coreos.com"],"resources":["podmonitors"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["monitoring.coreos.com"],"resources":["probes"],"verbs":["get","list","watch"]}
  - {"apiGroups":["monitoring.coreos.com"],"resources":["scrapeconfigs"],"verbs":["get","list","watch"]}
  - {"apiGroups":["monitoring.coreos.com"],"resources":["servicemonitors"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["networkpolicies"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["policy"],"resources":["poddisruptionbudgets"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["quota.openshift.io"],"resources":["clusterresourcequotas"],"verbs":["get","list","watch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterrolebindings"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterroles"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["rolebindings"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["roles"],"verbs":["create","delete","get","list","patch","watch"]}
  - {"apiGroups":["route.openshift.io"],"resources":["routes"],"verbs":["create","delete","get","list","patch","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: otelsync
    app.kubernetes.io/name: otelsync
    app.kubernetes.io/version: 0.2.0
  name: otelsync-otelsync.otelsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: otelsync-otelsync.otelsync
subjects:
  - kind: ServiceAccount
    name: otelsync
    namespace: "otelsync"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: otelsync
    app.kubernetes.io/name: otelsync
    app.kubernetes.io/version: 0.2.0
  name: otelsync-otelsync.otelsync-state
  namespace: otelsync
rules:
  - {"apiGroups":[""],"resourceNames":["otelsync-otelsync.otelsync-key"],"resources":["secrets"],"verbs":["create","get","patch"]}
  - {"apiGroups":["coordination.k8s.io"],"resourceNames":["otelsync-otelsync.otelsync"],"resources":["leases"],"verbs":["patch","watch"]}
  - {"apiGroups":[""],"resourceNames":["otelsync-token"],"resources":["secrets"],"verbs":["create","get","patch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: otelsync
    app.kubernetes.io/name: otelsync
    app.kubernetes.io/version: 0.2.0
  name: otelsync-otelsync.otelsync-state
  namespace: otelsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: otelsync-otelsync.otelsync-state
subjects:
  - kind: ServiceAccount
    name: otelsync
    namespace: "otelsync"
---
apiVersion: v1
kind: Service
metadata:
  name: otelsync
  namespace: "otelsync"
  labels:
    app.kubernetes.io/name: otelsync
    app.kubernetes.io/instance: "otelsync"
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    app.kubernetes.io/name: otelsync
    app.kubernetes.io/instance: "otelsync"
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: otelsync
  namespace: "otelsync"
  labels:
    app.kubernetes.io/name: otelsync
    app.kubernetes.io/instance: "otelsync"
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: otelsync
      app.kubernetes.io/instance: "otelsync"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: otelsync
        app.kubernetes.io/name: otelsync
        app.kubernetes.io/version: 0.2.0
    spec:
      serviceAccountName: otelsync
      # A Service's variables would start with OTELSYNC_, as the flags' do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: otelsync
          image: "otelsync:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - "--listen=0.0.0.0:8080"
            - --cache-dir=/tmp/git
            - "--flow-interval=15s"
            - "--injection=off"
            - "--instance=otelsync.otelsync"
            - "--interval=15s"
            - "--log-format=json"
            - "--path=."
            - "--prune=true"
            - "--repo=https://git.example.com/collectors.git"
            - --token-secret=otelsync-token
          env:
            - name: OTELSYNC_ADVERTISE_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: OTELSYNC_MEMORY
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 2Gi}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: otelsync
              app.kubernetes.io/instance: "otelsync"
