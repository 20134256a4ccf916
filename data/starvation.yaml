# The scheduler holds no room for a pod that waits. `large` needs the whole node, and each small pod
# arrives before the last one ends, so `large` is bound only when they stop coming.
apiVersion: workbench/v1
kind: Scenario
until: 70s
objects:
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
  status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}}
events:
- at: 0.5s
  create: &small
    apiVersion: v1
    kind: Pod
    metadata: &metadata {name: small-0, labels: {size: 1-cpu}, annotations: {workbench/runtime: 12s}}
    spec:
      containers: [{name: main, image: app, resources: {requests: {cpu: "1"}}}]
- at: 1.5s
  create:
    apiVersion: v1
    kind: Pod
    metadata: {name: large, labels: {size: 4-cpu}, annotations: {workbench/runtime: 5s}}
    spec:
      containers: [{name: main, image: app, resources: {requests: {cpu: "4"}}}]
- {at: 8.5s, create: {<<: *small, metadata: {<<: *metadata, name: small-1}}}
- {at: 16.5s, create: {<<: *small, metadata: {<<: *metadata, name: small-2}}}
- {at: 24.5s, create: {<<: *small, metadata: {<<: *metadata, name: small-3}}}
- {at: 32.5s, create: {<<: *small, metadata: {<<: *metadata, name: small-4}}}
- {at: 40.5s, create: {<<: *small, metadata: {<<: *metadata, name: small-5}}}
