apiVersion: v2
name: boltmem
description: Shared memory for inference workers, with a broker on each node.
type: application
version: 0.2.0
appVersion: 0.2.0
# For a Service's internalTrafficPolicy.
kubeVersion: ">=1.26.0-0"
