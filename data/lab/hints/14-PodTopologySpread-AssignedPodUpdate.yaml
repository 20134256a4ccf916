apiVersion: workbench/v1
kind: Scenario
until: 5.13s
about:
  title: Pod that spread counts begins to terminate
  draft: >-
    PodTopologySpread does not count a pod that is terminating. Here a pod that it refused preempts the pod in its
    way, and would fit as soon as the victim has a deletionTimestamp. The plugin registers a pod's
    addition, deletion and change of labels, and this update is none of them, so the pod sleeps through the victim's
    whole grace period. The plugin should hear when a matching pod begins to terminate.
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
