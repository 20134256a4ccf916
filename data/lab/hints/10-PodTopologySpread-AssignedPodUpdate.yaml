apiVersion: workbench/v1
kind: Scenario
until: 14.34s
about:
  release: "1.34"
  miss:
    plugin: PodTopologySpread
    event: AssignedPodUpdate
    fault: not registered
    reason: node(s) didn't match pod topology spread constraints
    pod: default/pod-5
    node: node-1
    time: 9.3577569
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
  kind: Pod
  metadata:
    name: pod-1
  spec:
    containers:
    - name: c
      image: app
      resources:
        requests:
          cpu: "4"
    nodeName: node-1
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-4
    labels:
      app: db
  spec:
    containers:
    - name: c
      image: app
      resources:
        requests:
          cpu: "2"
    priority: 20
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-5
  spec:
    containers:
    - name: c
      image: app
      resources:
        requests:
          cpu: "4"
    priority: 20
    topologySpreadConstraints:
    - labelSelector:
        matchLabels:
          app: db
      topologyKey: topology.kubernetes.io/zone
      maxSkew: 1
      whenUnsatisfiable: DoNotSchedule
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-6
    labels:
      app: db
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
- at: 6.27s
  create:
    apiVersion: v1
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
    spec:
      unschedulable: true
- at: 9.34s
  delete:
    kind: Pod
    namespace: default
    name: pod-1
