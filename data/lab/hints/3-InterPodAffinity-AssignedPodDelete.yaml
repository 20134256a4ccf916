apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Repelling pod is deleted
  release: "1.34"
  miss:
    plugin: InterPodAffinity
    event: AssignedPodDelete
    fault: hint said no
    reason: node(s) didn't satisfy existing pods anti-affinity rules
    pod: default/pod-5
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
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-5
    labels:
      app: web
  spec:
    containers:
    - name: c
      image: app
events:
- at: 3.2s
  delete:
    kind: Pod
    namespace: default
    name: pod-2
