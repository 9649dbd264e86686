repo:
  # An https, ssh or scp-style URL. Put credentials under `credentials`, not here.
  url: ""
  # A branch, a tag or a commit. Empty follows the remote's HEAD.
  ref: ""
  path: "."
  # Goes with credentials.gitToken.
  username: ""

# Each credential is a `value`, or a `key` of an `existingSecret` in the release's namespace.
credentials:
  gitToken: {value: "", existingSecret: "", key: token}
  gitCA: {value: "", existingSecret: "", key: ca.crt}
  # The URL of a proxy for the Git host. It is read at start.
  gitProxy: {value: "", existingSecret: "", key: proxy}
  sshKey: {value: "", existingSecret: "", key: ssh-privatekey}
  sshKnownHosts: {value: "", existingSecret: "", key: known_hosts}
  # The SSH and OpenPGP keys by which commits must be signed; see docs/trust.md. With no `value` and no
  # `existingSecret`, any commit is taken. An empty `value` is an error, as it may be a list that went wrong.
  allowedSigners: {existingSecret: "", key: allowed-signers}
  webhookSecret: {value: "", existingSecret: "", key: webhook-secret}
  # Defaults to gitToken.
  commitStatusToken: {value: "", existingSecret: "", key: token}
  # The URL of a webhook that is told of trouble; see docs/notifications.md.
  notifyUrl: {value: "", existingSecret: "", key: notify-url}
  # Decrypts the Secrets in the repository; see docs/secrets.md. It is read at start.
  sopsAgeKey: {value: "", existingSecret: "", key: sops-age-key}
  # For the HTTP API and the page. If it is not given, the daemon creates one on its first start.
  apiToken: {value: "", existingSecret: "", key: token}
  # A second token, which shows the page and the status and can change nothing.
  readToken: {value: "", existingSecret: "", key: read-token}

interval: 15s
# A cron expression, such as "TZ=Europe/Berlin 0 9 * * 1-5". New commits are then taken only at those times.
schedule: ""
defaultNamespace: ""
# Fills ${var:NAME}.
vars: {}
# With false, what would be pruned is only reported.
prune: true
# Units that may take over objects which aren't ours, as NAMESPACE/NAME. Globs are allowed.
adopt: []
# Set it for one upgrade that changes repo.url or repo.path.
rebind: false

flow:
  # How often the collectors' own metrics are read, to tell whether telemetry arrives. 0 turns that off.
  interval: 15s
  # Grants `get` on `pods/log`, so that a failing component's last error is shown. RBAC can't narrow that to collectors.
  readLogs: false

rollout:
  # Gives a change to one pod first, and undoes it if that pod does worse than the others; see docs/rollouts.md.
  # Grants `delete` on pods and ReplicaSets, by which that one pod is brought in and taken away.
  enabled: false
  # How long that pod is watched.
  soak: 2m

injection:
  # Adds sidecars and agents to the pods that ask for them; see docs/injection.md.
  # A push can then add a container to any such pod.
  enabled: false
  # `policy` installs admission policies. `operator` hands the definitions to a running OpenTelemetry Operator.
  method: policy
  # The namespaces whose definitions any pod may name, as NAMESPACE/NAME. Each definition there slows every new pod.
  sharedNamespaces: []
  # By language, such as `java: registry.example.com/java-agent:2.34.0`, for definitions that name no image.
  agentImages: {}

commitStatus:
  # github, gitlab or gitea. Empty posts nothing.
  host: ""
  api: ""
  # Must differ between clusters that follow one repository.
  name: ""
  link: ""

# Goes with credentials.notifyUrl.
notify:
  # slack, teams, discord or json. Empty goes by the URL's host.
  format: ""
  # What messages call this cluster.
  cluster: ""
  # How long trouble must last before it is told. Empty is 30s.
  delay: ""

# What a push may grant beyond the default. The daemon's own role grows to match.
ceiling:
  # secrets, allocator-secrets, nodes-proxy, wildcards, protected-namespaces, user-subjects, aggregation,
  # pod-security-labels, token-secrets, own-namespace, admission, api-extensions, privileged-injection
  allow: []
  # Such as list+watch:certificates.cert-manager.io, or get:secrets=NAME@NAMESPACE
  rules: []
  # Such as ClusterRole/view. The daemon must also hold that role's rights, or `bind` on it.
  roles: []

rbac:
  create: true
  # Confines the instance to these namespaces, with Roles alone. They must exist.
  namespaces: []
  # The namespaces in which the repository may have Secrets. They must exist.
  secretNamespaces: []
  # Further rules for the daemon, wherever it works. An error that names a missing right prints these very values.
  extraRules: []
  # Further rules by namespace, each list as a Role there. The namespaces must exist.
  namespaceRules: {}

serviceAccount:
  create: true
  name: ""
  annotations: {}

image:
  repository: otelsync
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 1
logFormat: json
extraArgs: []
extraEnv: []

http:
  # Use "[::]" in an IPv6 cluster.
  address: 0.0.0.0
  port: 8080
  # A Secret with tls.crt and tls.key, as cert-manager writes it. The daemon then serves HTTPS alone; see docs/trust.md.
  tlsSecret: ""

# The request covers 1,000 collectors; see docs/performance.md.
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 256Mi}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

ingress:
  enabled: false
  className: ""
  host: ""
  # Only the webhook is exposed unless you add "/".
  paths: [/webhook]
  annotations: {}
  tlsSecret: ""

# It limits only what comes in. If another policy limits what goes out, see docs/operations.md#network.
networkPolicy:
  enabled: false
  # Who may reach the HTTP port besides the other replicas, as NetworkPolicy peers.
  from: []

podDisruptionBudget:
  enabled: false

serviceMonitor:
  enabled: false
  labels: {}
  # With http.tlsSecret. Empty trusts that Secret's ca.crt, for the name SERVICE.NAMESPACE.svc.
  tlsConfig: {}

alerts:
  enabled: false
  labels: {}
