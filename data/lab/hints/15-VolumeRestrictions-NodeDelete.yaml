apiVersion: workbench/v1
kind: Scenario
until: 8.2s
about:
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
