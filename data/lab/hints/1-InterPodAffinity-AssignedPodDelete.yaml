apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Last affinity peer is deleted
  draft: >-
    A pod that matches its own required affinity may start anywhere once no other pod matches it. Here its only peer
    runs on a node that it cannot use, so it is refused. When that peer is deleted the filter would accept it, but
    InterPodAffinity's hint for a deletion looks only at anti-affinity, and the pod waits for the flush. The hint
    should queue the pod if both it and the deleted pod match all its affinity terms. This is kubernetes#141354.
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: AssignedPodDelete
    fault: hint said no
    reason: node(s) didn't match pod affinity rules
    pod: default/pod-2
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
    nodeName: node-2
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
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: topology.kubernetes.io/zone
              operator: In
              values:
              - a
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: web
          topologyKey: kubernetes.io/hostname
events:
- at: 3.2s
  delete:
    kind: Pod
    namespace: default
    name: pod-1
