apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
  title: Node of a claim's only user is deleted
  draft: >-
    A pod is refused because another pod uses its ReadWriteOncePod claim. When that pod's node is deleted, the
    scheduler stops counting its claims and the pod would fit, but VolumeRestrictions does not register a node's
    deletion. So the pod sleeps until the garbage collector deletes the orphaned pod, while a new pod with the same
    claim is bound at once. The two should agree: either the plugin registers the event, or the claim counts as
    taken until its pod is gone.
  release: "1.34"
  miss:
    plugin: VolumeRestrictions
    event: NodeDelete
    fault: not registered
    reason: node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod
      access mode already in-use by another pod
    pod: default/pod-4
    node: node-3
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
  kind: Node
  metadata:
    name: node-3
    labels:
      kubernetes.io/hostname: node-3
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
  kind: PersistentVolume
  metadata:
    name: disk
  spec:
    accessModes:
    - ReadWriteOncePod
    storageClassName: ""
    capacity:
      storage: 1Gi
    csi:
      driver: disk.example.com
      volumeHandle: disk
    claimRef:
      namespace: default
      name: data
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values:
            - a
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
  spec:
    accessModes:
    - ReadWriteOncePod
    storageClassName: ""
    volumeName: disk
    resources:
      requests:
        storage: 1Gi
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-2
  spec:
    containers:
    - name: c
      image: app
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data
    nodeName: node-1
- apiVersion: v1
  kind: Pod
  metadata:
    name: pod-4
  spec:
    containers:
    - name: c
      image: app
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data
events:
- at: 3.2s
  delete:
    kind: Node
    name: node-1
