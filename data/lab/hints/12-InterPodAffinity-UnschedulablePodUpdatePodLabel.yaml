apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Repelled pod is relabelled
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: UnschedulablePodUpdatePodLabel
    fault: hint said no
    reason: node(s) didn't satisfy existing pods anti-affinity rules
    pod: default/pod-4
    node: node-2
    time: 3.206
objects:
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
              app: db
          topologyKey: kubernetes.io/hostname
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
events:
- at: 3.2s
  patch:
    kind: Pod
    namespace: default
    name: pod-4
    merge:
      metadata:
        labels:
          app: web
