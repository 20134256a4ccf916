# One pod's way through the queues. `waiter` needs the whole node, and two other pods hold it.
# The end of the first wakes it in vain. The end of the second lets it in.
apiVersion: workbench/v1
kind: Scenario
until: 30s
objects:
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
  status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}}
- apiVersion: v1
  kind: Pod
  metadata: {name: first, annotations: {workbench/runtime: 4.5s}}
  spec: &half-the-node
    nodeName: n1
    containers: [{name: main, image: app, resources: {requests: {cpu: "2"}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: second, annotations: {workbench/runtime: 5.5s}}
  spec: *half-the-node
events:
- at: 1.2s
  create:
    apiVersion: v1
    kind: Pod
    metadata: {name: waiter, annotations: {workbench/runtime: 10s}}
    spec:
      containers: [{name: main, image: app, resources: {requests: {cpu: "4"}}}]
