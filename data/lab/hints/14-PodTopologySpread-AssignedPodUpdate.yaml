apiVersion: workbench/v1
kind: Scenario
until: 5.13s
about:
  release: "1.34"
  miss:
    plugin: PodTopologySpread
    event: AssignedPodUpdate
    fault: not registered
    reason: node(s) didn't match pod topology spread constraints
    pod: default/pod-3
    node: node-1
    time: 0.0117523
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
    name: pod-3
    labels:
      app: web
  spec:
    containers:
    - name: c
      image: app
    priority: 10
    topologySpreadConstraints:
    - labelSelector:
        matchLabels:
          app: web
      topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: DoNotSchedule
      minDomains: 2
events: []
