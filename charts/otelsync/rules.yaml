# Generated from `otelsync permissions`. To update it, run the tests with OTELSYNC_UPDATE=1.
cluster:
  work:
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
  home:
    - {"apiGroups":[""],"resourceNames":["otelsync-the-instance-key"],"resources":["secrets"],"verbs":["create","get","patch"]}
    - {"apiGroups":["coordination.k8s.io"],"resourceNames":["otelsync-the-instance"],"resources":["leases"],"verbs":["patch","watch"]}
  token:
    - {"apiGroups":[""],"resourceNames":["the-token"],"resources":["secrets"],"verbs":["create","get","patch"]}
  rollout:
    - {"apiGroups":[""],"resources":["pods"],"verbs":["delete"]}
    - {"apiGroups":["apps"],"resources":["replicasets"],"verbs":["delete"]}
  injection-policy:
    - {"apiGroups":[""],"resources":["podtemplates"],"verbs":["create","delete","get","list","patch","watch"]}
  injection-operator:
    - {"apiGroups":["opentelemetry.io"],"resources":["instrumentations"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["opentelemetry.io"],"resources":["opentelemetrycollectors"],"verbs":["create","delete","get","list","patch","watch"]}
  adopt:
    - {"apiGroups":["opentelemetry.io"],"resources":["opentelemetrycollectors"],"verbs":["get"]}
    - {"apiGroups":["opentelemetry.io"],"resources":["targetallocators"],"verbs":["get"]}
  secrets:
    - {"apiGroups":[""],"resources":["secrets"],"verbs":["get","list","watch"]}
  allocator-secrets:
    - {"apiGroups":[""],"resources":["secrets"],"verbs":["get","list","watch"]}
  nodes-proxy:
    - {"apiGroups":[""],"resources":["nodes/proxy"],"verbs":["get"]}
confined:
  work:
    - {"apiGroups":[""],"resources":["configmaps"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":[""],"resources":["endpoints"],"verbs":["get","list","watch"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["get","list","watch"]}
    - {"apiGroups":[""],"resources":["persistentvolumeclaims"],"verbs":["get","list","watch"]}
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
    - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["rolebindings"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["roles"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["route.openshift.io"],"resources":["routes"],"verbs":["create","delete","get","list","patch","watch"]}
  home:
    - {"apiGroups":[""],"resources":["configmaps"],"verbs":["create","delete","get","list","patch"]}
    - {"apiGroups":[""],"resourceNames":["otelsync-the-instance-key"],"resources":["secrets"],"verbs":["create","get","patch"]}
    - {"apiGroups":["coordination.k8s.io"],"resourceNames":["otelsync-the-instance"],"resources":["leases"],"verbs":["create","get","patch","watch"]}
    - {"apiGroups":["events.k8s.io"],"resources":["events"],"verbs":["create"]}
  token:
    - {"apiGroups":[""],"resourceNames":["the-token"],"resources":["secrets"],"verbs":["create","get","patch"]}
  rollout:
    - {"apiGroups":[""],"resources":["pods"],"verbs":["delete"]}
    - {"apiGroups":["apps"],"resources":["replicasets"],"verbs":["delete"]}
  injection-policy:
    - {"apiGroups":[""],"resources":["podtemplates"],"verbs":["create","delete","get","list","patch","watch"]}
  injection-operator:
    - {"apiGroups":["opentelemetry.io"],"resources":["instrumentations"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["opentelemetry.io"],"resources":["opentelemetrycollectors"],"verbs":["create","delete","get","list","patch","watch"]}
  adopt:
    - {"apiGroups":["opentelemetry.io"],"resources":["opentelemetrycollectors"],"verbs":["get"]}
    - {"apiGroups":["opentelemetry.io"],"resources":["targetallocators"],"verbs":["get"]}
  secrets:
    - {"apiGroups":[""],"resources":["secrets"],"verbs":["get","list","watch"]}
  allocator-secrets:
    - {"apiGroups":[""],"resources":["secrets"],"verbs":["get","list","watch"]}
  nodes-proxy: []
