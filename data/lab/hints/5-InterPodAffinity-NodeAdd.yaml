apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Node joins, for a repelled pod
  draft: >-
    A pod with no affinity of its own is refused because a bound pod's anti-affinity repels it from the only node.
    An empty node then joins, where it would fit. InterPodAffinity's hint for a new node reads only the waiting
    pod's own terms, finds none, and skips, so the pod waits for the flush. The hint cannot see which bound pod
    repelled it, and should queue it on every new node.
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: NodeAdd
    fault: hint said no
    reason: ""
    pod: default/pod-3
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
    name: pod-3
    labels:
      app: web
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
