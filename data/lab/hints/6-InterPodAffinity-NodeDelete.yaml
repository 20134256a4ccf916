apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Last affinity peer's node is deleted
  draft: >-
    A pod that matches its own required affinity may start anywhere once no other pod matches it. Here its only peer
    is on a node without the zone label, so it is refused. When that node is deleted the peer no longer counts, and
    the filter would accept the pod, but InterPodAffinity does not register a node's deletion. The garbage collector's
    later deletion of the peer does not help, since the hint skips that too (kubernetes#141354). The plugin should
    register the event.
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: NodeDelete
    fault: not registered
    reason: node(s) didn't match pod affinity rules
    pod: default/pod-7
    node: node-2
    time: 3.206
objects:
- apiVersion: v1
  kind: Node
  metadata:
    name: node-1
    labels:
      kubernetes.io/hostname: node-1
  status:
    capacity:
      cpu: "4"
      memory: 16Gi
      pods: "110"
    allocatable:
      cpu: "4"
      memory: 16Gi
      pods: "110"
- apiVersion: v1
  kind: Node
  metadata:
    name: node-2
    labels:
      kubernetes.io/hostname: node-2
      topology.kubernetes.io/zone: a
  status:
    capacity:
      cpu: "4"
      memory: 16Gi
      pods: "110"
    allocatable:
      cpu: "4"
      memory: 16Gi
      pods: "110"
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-1
    labels:
      app: web
  spec:
    containers:
    - name: c
      image: app
    nodeName: node-1
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-7
    labels:
      app: web
  spec:
    containers:
    - name: c
      image: app
    affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: web
          topologyKey: topology.kubernetes.io/zone
        - labelSelector:
            matchLabels:
              app: web
          topologyKey: kubernetes.io/hostname
events:
- at: 3.2s
  delete:
    kind: Node
    name: node-1
