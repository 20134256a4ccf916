apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Repelling pod's node is deleted
  draft: >-
    A bound pod's required anti-affinity keeps another pod out of its zone. When the bound pod's node is deleted,
    the scheduler stops counting it and the filter would accept the zone's other node, but InterPodAffinity does not
    register a node's deletion. From 1.36 the pod sleeps until the garbage collector deletes the orphaned pod;
    before that, until the flush. The plugin should register the event, and its hint must not rely on the waiting
    pod having terms of its own.
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: NodeDelete
    fault: not registered
    reason: node(s) didn't satisfy existing pods anti-affinity rules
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
events:
- at: 3.2s
  delete:
    kind: Node
    name: node-1
