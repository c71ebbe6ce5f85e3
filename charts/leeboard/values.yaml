image:
  # What `cargo xtask image` builds. Push it to your own registry and name that here.
  repository: localhost/leeboard
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# One leads, and the others stand by.
replicas: 2

# Each controller gets its rights only while it is on.
controllers:
  pods: true
  fleets: false
  nodes: false

# With none, every namespace is watched.
watchNamespaces: []
interval: 15s
logFormat: json

# Objects may call only URLs under these prefixes, such as https://prometheus.example/ or tcp://redis.jobs:6379.
# With none: all but link-local and cloud metadata addresses.
allowUrls: []
# Namespaces whose PodScalers may use the controller's own AWS identity.
awsIdentityNamespaces: []
extraArgs: []
extraEnv: []

# Only one installation in a cluster can own the CRDs and the roles that are added to view and edit.
crds:
  install: true

rbac:
  # Lets the controller get Secrets in watched namespaces, for authSecretRef and kubeconfigSecretRef.
  readSecrets: true
  # Added to its rights in watched namespaces, such as get on a custom kind of target.
  extraRules: []
  # Where Cluster Autoscaler's ConfigMaps are.
  clusterAutoscalerNamespaces: [kube-system]

serviceAccount:
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

# Estimated to serve 500 nodes, 15,000 pods and 750 scalers. For more, see docs/reference/performance.md.
resources:
  requests: {cpu: 100m, memory: 128Mi}

# Default: a class that the chart creates, above every workload's and below the system's.
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}

# These two need the Prometheus Operator's CRDs. Its Prometheus may select them by label.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
