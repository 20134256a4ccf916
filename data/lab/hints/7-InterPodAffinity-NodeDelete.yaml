apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Rival's node is deleted
  draft: >-
    A pod's required anti-affinity keeps it out of a zone where a matching pod runs. When that pod's node is
    deleted, the scheduler stops counting it and the filter would accept the zone's other node, but InterPodAffinity
    does not register a node's deletion. The pod sleeps until the garbage collector deletes the orphaned pod, or
    until the flush. The plugin should register the event, as PodTopologySpread does.
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: NodeDelete
    fault: not registered
    reason: node(s) didn't match pod anti-affinity rules
    pod: default/pod-2
    node: node-2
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
    name: pod-2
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
          topologyKey: topology.kubernetes.io/zone
events:
- at: 3.2s
  delete:
    kind: Node
    name: node-1
