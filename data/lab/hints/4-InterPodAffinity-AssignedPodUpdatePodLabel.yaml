apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Last affinity peer is relabelled
  draft: >-
    A pod that matches its own required affinity may start anywhere once no other pod matches it. Here its only peer
    holds the host port that it needs, so it is refused. When the peer loses the matching label the filter would
    accept the pod on the other node, but InterPodAffinity's hint queues only for a pod that begins to match, and so
    it waits for the flush. The hint should also queue when a bound pod stops matching affinity terms that the
    waiting pod matches itself.
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: AssignedPodUpdatePodLabel
    fault: hint said no
    reason: node(s) didn't match pod affinity rules
    pod: default/pod-2
    node: node-3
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
    name: node-3
    labels:
      kubernetes.io/hostname: node-3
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
      app: db
  spec:
    containers:
    - name: c
      image: app
      ports:
      - containerPort: 80
        hostPort: 80
    nodeName: node-1
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-2
    labels:
      app: db
  spec:
    containers:
    - name: c
      image: app
      ports:
      - containerPort: 80
        hostPort: 80
    affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: db
          topologyKey: kubernetes.io/hostname
events:
- at: 3.2s
  patch:
    kind: Pod
    namespace: default
    name: pod-1
    merge:
      metadata:
        labels:
          app: null
