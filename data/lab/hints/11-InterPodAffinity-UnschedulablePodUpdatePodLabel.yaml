apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Pod is relabelled as its own peer
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: UnschedulablePodUpdatePodLabel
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
    name: pod-4
  spec:
    containers:
    - name: c
      image: app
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
    name: pod-4
    merge:
      metadata:
        labels:
          app: db
