apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Repelling pod's node changes zone
  draft: >-
    A bound pod's required anti-affinity keeps another pod out of its zone. The bound pod's node is then relabelled
    into another zone, which frees the first. InterPodAffinity's hint for a node's labels reads only the waiting
    pod's own terms, finds none, and skips, so the pod waits for the flush. The hint should queue it when a label
    changes that is the topology key of an anti-affinity term of a pod on that node.
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: NodeUpdateNodeLabel
    fault: hint said no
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
- apiVersion: v1
  kind: Node
  metadata:
    name: node-2
    labels:
      kubernetes.io/hostname: node-2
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
  patch:
    kind: Node
    name: node-1
    merge:
      metadata:
        labels:
          topology.kubernetes.io/zone: a
