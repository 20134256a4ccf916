apiVersion: workbench/v1
kind: Scenario
until: 11.27s
about:
  title: Tainted node joins, then loses its taint
  draft: >-
    A pod with no affinity of its own is refused because a bound pod's anti-affinity repels it from the only node. A
    node then joins with a start-up taint, as real nodes do, and InterPodAffinity's hint skips it. Up to 1.36 the
    taint's removal woke the pod all the same, since every plugin that registered new nodes heard taint changes too.
    1.37 drops that rule, so the pod now waits for the flush beside an empty node: a regression on an everyday path.
    The hint should queue such a pod on every new node.
  release: "1.37"
  miss:
    plugin: InterPodAffinity
    event: NodeUpdateNodeTaint
    fault: unclear
    reason: ""
    pod: default/pod-3
    node: node-2
    time: 6.276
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
  kind: Pod
  metadata:
    name: pod-1
  spec:
    containers:
    - name: c
      image: app
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: web
          topologyKey: kubernetes.io/hostname
- apiVersion: v1
  kind: Pod
  metadata:
    labels:
      app: web
    name: pod-3
  spec:
    containers:
    - name: c
      image: app
events:
- at: 3.2s
  create:
    apiVersion: v1
    kind: Node
    metadata:
      name: node-2
      labels:
        kubernetes.io/hostname: node-2
    status:
      capacity:
        cpu: "4"
        memory: 16Gi
        pods: "110"
      allocatable:
        cpu: "4"
        memory: 16Gi
        pods: "110"
    spec:
      taints:
      - key: example.com/starting
        effect: NoSchedule
- at: 6.27s
  patch:
    kind: Node
    name: node-2
    merge:
      spec:
        taints: null
