image:
  # No image is published: build the Dockerfile, and push it where your nodes can pull it.
  repository: boltmem
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The most shared memory on each node. The pod's memory request and limit are this plus the overhead.
capacity: 8Gi
# For the JVM, whose heap can reach 4 GB under load. Add 256Mi for each RDMA port after the first.
overhead: 5Gi
cpuRequest: 500m

cache:
  # The most of the capacity that the prefix cache takes while regions leave it free, such as 4Gi. The default is a
  # quarter, and 0 turns the cache off.
  memory: ""
  # The most that it keeps on each node's disk, where it outlives the pod, such as 100Gi. The default is none.
  disk: ""
  # The folder for that. Each release on a node needs its own. Empty it when you set or unset rdma.resource, which
  # changes the broker's user.
  hostPath: /var/lib/boltmem

# A Secret with the keys token, metrics-token and cluster-secret. Without it, the chart makes one and keeps its values
# across upgrades. Tools that only render the chart cannot keep them, so set this for those.
existingSecret: ""

ports:
  rest: 7470
  peer: 7471

socket:
  # A folder on each node. A worker pod mounts it at /run/boltmem. Each release on a node needs its own.
  hostPath: /run/boltmem
  # A worker pod lists it in supplementalGroups.
  group: 7470

rdma:
  # A device plugin's resource, such as rdma/hca_shared_devices_a. It adds IPC_LOCK, and runs the broker as root,
  # since Kubernetes gives capabilities to no other user.
  resource: ""
  count: 1

# RoCE needs the device's interface in the pod: through this, or through a second network in podAnnotations.
hostNetwork: false

# Further settings as environment variables, such as BOLTMEM_SLAB_SIZE: 4GiB.
env: {}

# A restart loses the node's regions. With OnDelete, an upgrade reaches a node when you delete its pod.
updateStrategy: RollingUpdate

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # The labels by which your Prometheus selects them.
  labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false

podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
