apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Last affinity peer's node loses its zone
  draft: >-
    A pod that matches its own required affinity may start anywhere once no matching pod is in any domain. Here its
    only peer is in a zone with no room, so it is refused. When the peer's node loses its zone label the filter
    would accept the pod in the other zone, but InterPodAffinity's hint queues for affinity only if the node now has
    the key, and so it waits for the flush. The hint should also queue when a node loses the topology key of terms
    that the pod matches itself.
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: NodeUpdateNodeLabel
    fault: hint said no
    reason: node(s) didn't match pod affinity rules
    pod: default/pod-4
    node: node-1
    time: 3.206
objects:
- apiVersion: v1
  kind: Node
  metadata:
    name: node-1
    labels:
      kubernetes.io/hostname: node-1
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
  kind: Node
  metadata:
    name: node-3
    labels:
      kubernetes.io/hostname: node-3
      topology.kubernetes.io/zone: b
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
    name: pod-2
    labels:
      app: web
  spec:
    containers:
    - name: c
      image: app
      resources:
        requests:
          cpu: "1"
    nodeName: node-3
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-4
    labels:
      app: web
  spec:
    containers:
    - name: c
      image: app
      resources:
        requests:
          cpu: "4"
    affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: web
          topologyKey: topology.kubernetes.io/zone
events:
- at: 3.2s
  patch:
    kind: Node
    name: node-3
    merge:
      metadata:
        labels:
          topology.kubernetes.io/zone: null
