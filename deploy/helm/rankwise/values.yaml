image:
  # Where you pushed, or as what you loaded, the result of deploy/build-image.
  repository: "rankwise"
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: "IfNotPresent"
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# The nodes that get an agent. Jobs are placed on no others.
nodeSelector: {}

# Measure and place, but change no cgroup. The agent then has no privileges and mounts nothing
# writable.
observeOnly: false

# Take only MPIJobs with `runPolicy.managedBy: rankwise.io/controller`. This is automatic while
# mpi-operator is installed.
namedOnly: false

# Ends the names in host files, such as "cluster.local". Without it they end in ".svc".
clusterDomain: ""

# The most cores that each namespace's jobs may hold, such as "64,research=128". Default: no limit.
ownerCores: ""
# Weights for fair share between namespaces, such as "research=2". Default: 1 each.
ownerShares: ""

power:
  # Let agents set power caps and frequency limits. Without it a budget only holds jobs back, and
  # energy mode does nothing.
  control: false
  # The most that all nodes' processors and memory may draw, such as "12kW".
  budget: ""
  # The most for each node, such as "400W,node7=300W".
  nodeBudgets: ""
  # Let a budget slow other pods too, by capping a node on which they are busy.
  capOthers: false
  # Save energy on jobs that state no allowed slowdown, such as "5%".
  defaultSlowdown: ""

crd:
  # Install the MPIJob CRD if the cluster has none. It is never replaced or removed.
  install: true

# The coordinator's volume holds history and learned profiles. The queue and running jobs come back
# from the cluster without it.
persistence:
  enabled: true
  size: "2Gi"
  # Default: the cluster's default class. SQLite needs a block device, not NFS.
  storageClass: ""
  # Use this claim, and make none.
  existingClaim: ""

metrics:
  # Both daemons serve /metrics on port 9464, to whoever has the token in the Secret rankwise-metrics.
  enabled: false
  # A ServiceMonitor and a PrometheusRule, for the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # For those two, if your Prometheus selects by label, such as {release: kube-prometheus-stack}.
  labels: {}
  # A ConfigMap that Grafana's sidecar loads.
  grafanaDashboard: false

# Neither daemon requests CPU by default, because the smallest request keeps a whole core of its
# node from jobs.
coordinator:
  resources:
    requests:
      memory: "128Mi"
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""

agent:
  resources:
    requests:
      memory: "48Mi"
  # Every taint, since jobs may tolerate any.
  tolerations:
    - operator: "Exists"
  priorityClassName: ""
  # The kubelet's --root-dir, where the agent reads the CPU manager's policy.
  kubeletDirectory: "/var/lib/kubelet"
  # Measure each job's memory bandwidth. Every node must have /sys/fs/resctrl mounted.
  resctrl: false
