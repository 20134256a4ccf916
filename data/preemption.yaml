# `urgent` finds the node full and preempts `batch`, which takes 5 s to leave. Meanwhile `urgent` is
# nominated for the node, so `latecomer` may not take the core that is free.
apiVersion: workbench/v1
kind: Scenario
until: 30s
objects:
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
  status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}}
- apiVersion: v1
  kind: Pod
  metadata: {name: batch}
  spec:
    nodeName: n1
    terminationGracePeriodSeconds: 5
    containers: [{name: main, image: app, resources: {requests: {cpu: "3"}}}]
events:
- at: 1.5s
  create:
    apiVersion: v1
    kind: Pod
    metadata: {name: urgent, annotations: {workbench/runtime: 10s}}
    spec:
      priorityClassName: urgent
      containers: [{name: main, image: app, resources: {requests: {cpu: "4"}}}]
- at: 3.5s
  create:
    apiVersion: v1
    kind: Pod
    metadata: {name: latecomer}
    spec:
      containers: [{name: main, image: app, resources: {requests: {cpu: "1"}}}]
