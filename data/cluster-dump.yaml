apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T17:50:19Z"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: batch-a1
      kubernetes.io/os: linux
      pool: batch
      topology.kubernetes.io/zone: zone-a
    name: batch-a1
    resourceVersion: "80"
    uid: 1071c8b7-0e35-4720-bf72-c0f9fa3204a4
  spec:
    taints:
    - effect: NoSchedule
      key: batch
  status:
    allocatable:
      cpu: 7920m
      memory: 31Gi
      pods: "110"
    capacity:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T17:50:14Z"
      lastTransitionTime: "2026-12-25T17:50:14Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T17:50:19Z"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: batch-b1
      kubernetes.io/os: linux
      pool: batch
      topology.kubernetes.io/zone: zone-b
    name: batch-b1
    resourceVersion: "83"
    uid: 15a12e01-33f7-45bc-8542-6c41ab6c9fad
  spec:
    taints:
    - effect: NoSchedule
      key: batch
  status:
    allocatable:
      cpu: 7920m
      memory: 31Gi
      pods: "110"
    capacity:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T17:50:14Z"
      lastTransitionTime: "2026-12-25T17:50:14Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T17:50:19Z"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: general-a1
      kubernetes.io/os: linux
      pool: general
      topology.kubernetes.io/zone: zone-a
    name: general-a1
    resourceVersion: "84"
    uid: fd481b51-498b-42f3-aefb-aa97617f29aa
  spec: {}
  status:
    allocatable:
      cpu: 3920m
      memory: 15Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T17:50:14Z"
      lastTransitionTime: "2026-12-25T17:50:14Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T17:50:19Z"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: general-a2
      kubernetes.io/os: linux
      pool: general
      topology.kubernetes.io/zone: zone-a
    name: general-a2
    resourceVersion: "82"
    uid: 47a26ae3-40aa-4cb7-90cc-9d7ec67633f9
  spec: {}
  status:
    allocatable:
      cpu: 3920m
      memory: 15Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T17:50:14Z"
      lastTransitionTime: "2026-12-25T17:50:14Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T17:50:19Z"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: general-b1
      kubernetes.io/os: linux
      pool: general
      topology.kubernetes.io/zone: zone-b
    name: general-b1
    resourceVersion: "81"
    uid: f5e85a7d-e74a-4b6e-be49-9a16e40b5664
  spec: {}
  status:
    allocatable:
      cpu: 3920m
      memory: 15Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T17:50:14Z"
      lastTransitionTime: "2026-12-25T17:50:14Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T17:50:19Z"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: general-b2
      kubernetes.io/os: linux
      pool: general
      topology.kubernetes.io/zone: zone-b
    name: general-b2
    resourceVersion: "87"
    uid: 42361f9b-5814-422b-bafd-6f93a4bc81af
  spec: {}
  status:
    allocatable:
      cpu: 3920m
      memory: 15Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T17:50:14Z"
      lastTransitionTime: "2026-12-25T17:50:14Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T17:50:19Z"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: general-c1
      kubernetes.io/os: linux
      pool: general
      topology.kubernetes.io/zone: zone-c
    name: general-c1
    resourceVersion: "79"
    uid: 7cfd7540-cabb-4563-a8a8-1f42472dbb60
  spec: {}
  status:
    allocatable:
      cpu: 3920m
      memory: 15Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T17:50:14Z"
      lastTransitionTime: "2026-12-25T17:50:14Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T17:50:19Z"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: general-c2
      kubernetes.io/os: linux
      pool: general
      topology.kubernetes.io/zone: zone-c
    name: general-c2
    resourceVersion: "86"
    uid: bc534611-0d25-4591-b9d2-e17e66a144da
  spec: {}
  status:
    allocatable:
      cpu: 3920m
      memory: 15Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-25T17:50:14Z"
      lastTransitionTime: "2026-12-25T17:50:14Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:33Z"
    generateName: embed-68ccdfc59b-
    generation: 1
    labels:
      app: embed
      pod-template-hash: 68ccdfc59b
    name: embed-68ccdfc59b-tbhs8
    namespace: batch
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: embed-68ccdfc59b
      uid: 1c6ae0f3-ad61-455c-87ed-adf70042bfdf
    resourceVersion: "337"
    uid: f867d05a-3766-47eb-abb4-8558febb264d
  spec:
    containers:
    - image: example.com/embed:1
      imagePullPolicy: IfNotPresent
      name: embed
      resources:
        requests:
          cpu: "1"
          memory: 2Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeSelector:
      pool: batch
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:33Z"
      message: '0/8 nodes are available: 2 node(s) had untolerated taint(s), 6 node(s)
        didn''t match Pod''s node affinity/selector. no new claims to deallocate,
        preemption: 0/8 nodes are available: 8 Preemption is not helpful for scheduling.'
      observedGeneration: 1
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:30Z"
    finalizers:
    - batch.kubernetes.io/job-tracking
    generateName: render-
    generation: 1
    labels:
      app: render
      batch.kubernetes.io/controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      batch.kubernetes.io/job-name: render
      controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      job-name: render
    name: render-78dmg
    namespace: batch
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: render
      uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
    resourceVersion: "304"
    uid: c5702354-18d0-4f14-b0c8-a397773eabce
  spec:
    containers:
    - image: example.com/render:1
      imagePullPolicy: IfNotPresent
      name: render
      resources:
        requests:
          cpu: "3"
          memory: 4Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: batch-a1
    nodeSelector:
      pool: batch
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - key: batch
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:30Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:30Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:30Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:30Z"
    finalizers:
    - batch.kubernetes.io/job-tracking
    generateName: render-
    generation: 1
    labels:
      app: render
      batch.kubernetes.io/controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      batch.kubernetes.io/job-name: render
      controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      job-name: render
    name: render-8rnvh
    namespace: batch
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: render
      uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
    resourceVersion: "305"
    uid: ea1141fd-bfdd-436e-bc22-d11b24a84d93
  spec:
    containers:
    - image: example.com/render:1
      imagePullPolicy: IfNotPresent
      name: render
      resources:
        requests:
          cpu: "3"
          memory: 4Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: batch-a1
    nodeSelector:
      pool: batch
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - key: batch
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:30Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:30Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:30Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:30Z"
    finalizers:
    - batch.kubernetes.io/job-tracking
    generateName: render-
    generation: 1
    labels:
      app: render
      batch.kubernetes.io/controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      batch.kubernetes.io/job-name: render
      controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      job-name: render
    name: render-xdggq
    namespace: batch
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: render
      uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
    resourceVersion: "306"
    uid: 139e23ab-41a0-4821-a7c7-a503ad1fff42
  spec:
    containers:
    - image: example.com/render:1
      imagePullPolicy: IfNotPresent
      name: render
      resources:
        requests:
          cpu: "3"
          memory: 4Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: batch-b1
    nodeSelector:
      pool: batch
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - key: batch
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:30Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:30Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:30Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:30Z"
    finalizers:
    - batch.kubernetes.io/job-tracking
    generateName: render-
    generation: 1
    labels:
      app: render
      batch.kubernetes.io/controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      batch.kubernetes.io/job-name: render
      controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      job-name: render
    name: render-zf697
    namespace: batch
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: render
      uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
    resourceVersion: "307"
    uid: a544bc60-62e3-44d1-90bd-13d02a208b04
  spec:
    containers:
    - image: example.com/render:1
      imagePullPolicy: IfNotPresent
      name: render
      resources:
        requests:
          cpu: "3"
          memory: 4Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: batch-b1
    nodeSelector:
      pool: batch
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - key: batch
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:30Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:30Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:30Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:23Z"
    generateName: logs-
    generation: 1
    labels:
      app: logs
      controller-revision-hash: 54778659cf
      pod-template-generation: "1"
    name: logs-2czzj
    namespace: kube-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: logs
      uid: 2fa66ab0-5f39-4d2b-9068-dc7350d9fd95
    resourceVersion: "130"
    uid: d465a663-7377-4abb-820e-5a7d59fc9cb2
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - general-a1
    containers:
    - image: example.com/logs:1
      imagePullPolicy: IfNotPresent
      name: logs
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:23Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:23Z"
    generateName: logs-
    generation: 1
    labels:
      app: logs
      controller-revision-hash: 54778659cf
      pod-template-generation: "1"
    name: logs-j27mt
    namespace: kube-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: logs
      uid: 2fa66ab0-5f39-4d2b-9068-dc7350d9fd95
    resourceVersion: "138"
    uid: 86c42d2f-c612-4063-9dc6-7e988fb5b179
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - general-a2
    containers:
    - image: example.com/logs:1
      imagePullPolicy: IfNotPresent
      name: logs
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-a2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:23Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:23Z"
    generateName: logs-
    generation: 1
    labels:
      app: logs
      controller-revision-hash: 54778659cf
      pod-template-generation: "1"
    name: logs-js45t
    namespace: kube-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: logs
      uid: 2fa66ab0-5f39-4d2b-9068-dc7350d9fd95
    resourceVersion: "139"
    uid: 85b22d45-8698-41ab-92fe-d17ca978cc6e
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - general-b2
    containers:
    - image: example.com/logs:1
      imagePullPolicy: IfNotPresent
      name: logs
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-b2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:23Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:23Z"
    generateName: logs-
    generation: 1
    labels:
      app: logs
      controller-revision-hash: 54778659cf
      pod-template-generation: "1"
    name: logs-q4n86
    namespace: kube-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: logs
      uid: 2fa66ab0-5f39-4d2b-9068-dc7350d9fd95
    resourceVersion: "150"
    uid: 859c6413-973e-4791-aee4-502ef7414df6
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - general-c2
    containers:
    - image: example.com/logs:1
      imagePullPolicy: IfNotPresent
      name: logs
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-c2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:23Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:23Z"
    generateName: logs-
    generation: 1
    labels:
      app: logs
      controller-revision-hash: 54778659cf
      pod-template-generation: "1"
    name: logs-qfsl2
    namespace: kube-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: logs
      uid: 2fa66ab0-5f39-4d2b-9068-dc7350d9fd95
    resourceVersion: "141"
    uid: 75f0777c-0b7d-44de-a118-5cc8ab8d4953
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - batch-b1
    containers:
    - image: example.com/logs:1
      imagePullPolicy: IfNotPresent
      name: logs
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: batch-b1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:23Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:23Z"
    generateName: logs-
    generation: 1
    labels:
      app: logs
      controller-revision-hash: 54778659cf
      pod-template-generation: "1"
    name: logs-vqtwd
    namespace: kube-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: logs
      uid: 2fa66ab0-5f39-4d2b-9068-dc7350d9fd95
    resourceVersion: "144"
    uid: 1225d9cb-ffb0-4589-9d58-1770921d08cb
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - batch-a1
    containers:
    - image: example.com/logs:1
      imagePullPolicy: IfNotPresent
      name: logs
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: batch-a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:23Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:23Z"
    generateName: logs-
    generation: 1
    labels:
      app: logs
      controller-revision-hash: 54778659cf
      pod-template-generation: "1"
    name: logs-w697w
    namespace: kube-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: logs
      uid: 2fa66ab0-5f39-4d2b-9068-dc7350d9fd95
    resourceVersion: "146"
    uid: 8be03873-694f-437d-a609-ffa33d110057
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - general-b1
    containers:
    - image: example.com/logs:1
      imagePullPolicy: IfNotPresent
      name: logs
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-b1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:23Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:23Z"
    generateName: logs-
    generation: 1
    labels:
      app: logs
      controller-revision-hash: 54778659cf
      pod-template-generation: "1"
    name: logs-w98z2
    namespace: kube-system
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: logs
      uid: 2fa66ab0-5f39-4d2b-9068-dc7350d9fd95
    resourceVersion: "147"
    uid: 2c257eed-e27d-46df-bb26-6fff1d4368a8
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - general-c1
    containers:
    - image: example.com/logs:1
      imagePullPolicy: IfNotPresent
      name: logs
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-c1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:23Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:23Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:27Z"
    generateName: checkout-5b597fd668-
    generation: 1
    labels:
      app: checkout
      pod-template-hash: 5b597fd668
    name: checkout-5b597fd668-c7zz4
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: checkout-5b597fd668
      uid: b644ede5-cc8f-48c8-bb13-a6730180c22e
    resourceVersion: "205"
    uid: 7afbedb7-cbdb-4809-8e66-ae561b432c20
  spec:
    containers:
    - image: example.com/checkout:1
      imagePullPolicy: IfNotPresent
      name: checkout
      resources:
        requests:
          cpu: "1"
          memory: 2Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-a2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:27Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:27Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:27Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:27Z"
    generateName: checkout-5b597fd668-
    generation: 1
    labels:
      app: checkout
      pod-template-hash: 5b597fd668
    name: checkout-5b597fd668-kg5dq
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: checkout-5b597fd668
      uid: b644ede5-cc8f-48c8-bb13-a6730180c22e
    resourceVersion: "206"
    uid: c75fbe58-3dc1-4a7c-ae32-87bf5be7f405
  spec:
    containers:
    - image: example.com/checkout:1
      imagePullPolicy: IfNotPresent
      name: checkout
      resources:
        requests:
          cpu: "1"
          memory: 2Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-c2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:27Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:27Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:27Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:27Z"
    generateName: checkout-5b597fd668-
    generation: 1
    labels:
      app: checkout
      pod-template-hash: 5b597fd668
    name: checkout-5b597fd668-x942z
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: checkout-5b597fd668
      uid: b644ede5-cc8f-48c8-bb13-a6730180c22e
    resourceVersion: "209"
    uid: acf5ac00-9af6-4af8-8d71-99aad59c9ff8
  spec:
    containers:
    - image: example.com/checkout:1
      imagePullPolicy: IfNotPresent
      name: checkout
      resources:
        requests:
          cpu: "1"
          memory: 2Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-b2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:27Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:27Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:27Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:25Z"
    generateName: db-
    generation: 1
    labels:
      app: db
      apps.kubernetes.io/pod-index: "0"
      controller-revision-hash: db-76746c6f84
      statefulset.kubernetes.io/pod-name: db-0
    name: db-0
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: db
      uid: af1621e3-23f7-4333-8e0b-e75c2ad53376
    resourceVersion: "164"
    uid: d010574c-d1b2-4b7f-a814-ebfa5a9ba466
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: db
          topologyKey: topology.kubernetes.io/zone
    containers:
    - image: example.com/db:1
      imagePullPolicy: IfNotPresent
      name: db
      resources:
        requests:
          cpu: "1"
          memory: 6Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: db-0
    nodeName: general-b1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    subdomain: db
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:25Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:25Z"
    generateName: db-
    generation: 1
    labels:
      app: db
      apps.kubernetes.io/pod-index: "1"
      controller-revision-hash: db-76746c6f84
      statefulset.kubernetes.io/pod-name: db-1
    name: db-1
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: db
      uid: af1621e3-23f7-4333-8e0b-e75c2ad53376
    resourceVersion: "171"
    uid: 07754c63-eb25-436a-9af8-8f98aa018dcd
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: db
          topologyKey: topology.kubernetes.io/zone
    containers:
    - image: example.com/db:1
      imagePullPolicy: IfNotPresent
      name: db
      resources:
        requests:
          cpu: "1"
          memory: 6Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: db-1
    nodeName: general-a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    subdomain: db
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:25Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:25Z"
    generateName: db-
    generation: 1
    labels:
      app: db
      apps.kubernetes.io/pod-index: "2"
      controller-revision-hash: db-76746c6f84
      statefulset.kubernetes.io/pod-name: db-2
    name: db-2
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: db
      uid: af1621e3-23f7-4333-8e0b-e75c2ad53376
    resourceVersion: "179"
    uid: 6c67e85d-71ec-4c14-a2da-449de97c4fc2
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app: db
          topologyKey: topology.kubernetes.io/zone
    containers:
    - image: example.com/db:1
      imagePullPolicy: IfNotPresent
      name: db
      resources:
        requests:
          cpu: "1"
          memory: 6Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: db-2
    nodeName: general-c1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    subdomain: db
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:25Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:25Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:32Z"
    generateName: search-6947bb8656-
    generation: 1
    labels:
      app: search
      pod-template-hash: 6947bb8656
    name: search-6947bb8656-bqvwb
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: search-6947bb8656
      uid: a8041b90-6d71-4075-953f-b3e737a79f24
    resourceVersion: "323"
    uid: a8cb1f61-3241-4113-a0a9-5da80b5f4dfc
  spec:
    containers:
    - image: example.com/search:1
      imagePullPolicy: IfNotPresent
      name: search
      resources:
        requests:
          cpu: 2500m
          memory: 4Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:32Z"
      message: '0/8 nodes are available: 2 node(s) had untolerated taint(s), 6 Insufficient
        cpu. no new claims to deallocate, preemption: 0/8 nodes are available: 2 Preemption
        is not helpful for scheduling, 6 No preemption victims found for incoming
        pod.'
      observedGeneration: 1
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:32Z"
    generateName: search-6947bb8656-
    generation: 1
    labels:
      app: search
      pod-template-hash: 6947bb8656
    name: search-6947bb8656-fwxm9
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: search-6947bb8656
      uid: a8041b90-6d71-4075-953f-b3e737a79f24
    resourceVersion: "326"
    uid: c9ba164f-6c29-4baa-b17b-43d2866710b5
  spec:
    containers:
    - image: example.com/search:1
      imagePullPolicy: IfNotPresent
      name: search
      resources:
        requests:
          cpu: 2500m
          memory: 4Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:32Z"
      message: '0/8 nodes are available: 2 node(s) had untolerated taint(s), 6 Insufficient
        cpu. no new claims to deallocate, preemption: 0/8 nodes are available: 2 Preemption
        is not helpful for scheduling, 6 No preemption victims found for incoming
        pod.'
      observedGeneration: 1
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:28Z"
    generateName: web-77ccd79d98-
    generation: 1
    labels:
      app: web
      pod-template-hash: 77ccd79d98
    name: web-77ccd79d98-2rr98
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-77ccd79d98
      uid: f0e68406-aed6-423e-8a32-893c1f9d5f58
    resourceVersion: "257"
    uid: 8d1c1f56-5a12-49a4-a3b8-3f1e5c42e143
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: web
      resources:
        requests:
          cpu: 750m
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:28Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:28Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:28Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:28Z"
    generateName: web-77ccd79d98-
    generation: 1
    labels:
      app: web
      pod-template-hash: 77ccd79d98
    name: web-77ccd79d98-4n7r5
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-77ccd79d98
      uid: f0e68406-aed6-423e-8a32-893c1f9d5f58
    resourceVersion: "260"
    uid: df392128-c503-4642-95d4-b2b3d8a964d1
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: web
      resources:
        requests:
          cpu: 750m
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-a2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:28Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:28Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:28Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:28Z"
    generateName: web-77ccd79d98-
    generation: 1
    labels:
      app: web
      pod-template-hash: 77ccd79d98
    name: web-77ccd79d98-bhp6v
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-77ccd79d98
      uid: f0e68406-aed6-423e-8a32-893c1f9d5f58
    resourceVersion: "262"
    uid: de0b011e-9f46-42b3-99a0-afb19e0493bd
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: web
      resources:
        requests:
          cpu: 750m
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-b1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:29Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:28Z"
    generateName: web-77ccd79d98-
    generation: 1
    labels:
      app: web
      pod-template-hash: 77ccd79d98
    name: web-77ccd79d98-bvmkl
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-77ccd79d98
      uid: f0e68406-aed6-423e-8a32-893c1f9d5f58
    resourceVersion: "264"
    uid: 47a97b7a-0192-42e2-9a26-49959fcddfb0
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: web
      resources:
        requests:
          cpu: 750m
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-c2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:29Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:28Z"
    generateName: web-77ccd79d98-
    generation: 1
    labels:
      app: web
      pod-template-hash: 77ccd79d98
    name: web-77ccd79d98-dzmlv
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-77ccd79d98
      uid: f0e68406-aed6-423e-8a32-893c1f9d5f58
    resourceVersion: "266"
    uid: 48ff9c24-4d1b-473b-bd2e-06effb025108
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: web
      resources:
        requests:
          cpu: 750m
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:29Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:28Z"
    generateName: web-77ccd79d98-
    generation: 1
    labels:
      app: web
      pod-template-hash: 77ccd79d98
    name: web-77ccd79d98-klsxv
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-77ccd79d98
      uid: f0e68406-aed6-423e-8a32-893c1f9d5f58
    resourceVersion: "269"
    uid: df82f3fc-fa91-4fcf-89c6-5c46e297579c
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: web
      resources:
        requests:
          cpu: 750m
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-b2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:29Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:28Z"
    generateName: web-77ccd79d98-
    generation: 1
    labels:
      app: web
      pod-template-hash: 77ccd79d98
    name: web-77ccd79d98-q5dp6
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-77ccd79d98
      uid: f0e68406-aed6-423e-8a32-893c1f9d5f58
    resourceVersion: "272"
    uid: fcd6a74e-e973-414c-8410-74cdf165d29b
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: web
      resources:
        requests:
          cpu: 750m
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-c2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:29Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T17:50:28Z"
    generateName: web-77ccd79d98-
    generation: 1
    labels:
      app: web
      pod-template-hash: 77ccd79d98
    name: web-77ccd79d98-slgxq
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-77ccd79d98
      uid: f0e68406-aed6-423e-8a32-893c1f9d5f58
    resourceVersion: "275"
    uid: e62d44e9-7b75-429c-9063-b1aef7c55dd6
  spec:
    containers:
    - image: example.com/web:1
      imagePullPolicy: IfNotPresent
      name: web
      resources:
        requests:
          cpu: 750m
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: general-c1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T17:50:29Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-25T17:50:29Z"
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T17:50:33Z"
    generation: 1
    name: embed
    namespace: batch
    resourceVersion: "343"
    uid: 5a04249e-ff33-4030-a103-577ac1d88afa
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: embed
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: embed
      spec:
        containers:
        - image: example.com/embed:1
          imagePullPolicy: IfNotPresent
          name: embed
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          pool: batch
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T17:50:33Z"
      lastUpdateTime: "2026-12-25T17:50:33Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-25T17:50:33Z"
      lastUpdateTime: "2026-12-25T17:50:33Z"
      message: ReplicaSet "embed-68ccdfc59b" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 1
    replicas: 1
    unavailableReplicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T17:50:27Z"
    generation: 1
    name: checkout
    namespace: shop
    resourceVersion: "212"
    uid: e2d73b6e-789c-4b12-80a7-7ad2b8da53a1
  spec:
    progressDeadlineSeconds: 600
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: checkout
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: checkout
      spec:
        containers:
        - image: example.com/checkout:1
          imagePullPolicy: IfNotPresent
          name: checkout
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    conditions:
    - lastTransitionTime: "2026-12-25T17:50:27Z"
      lastUpdateTime: "2026-12-25T17:50:27Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T17:50:27Z"
      lastUpdateTime: "2026-12-25T17:50:27Z"
      message: ReplicaSet "checkout-5b597fd668" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    updatedReplicas: 3
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T17:50:32Z"
    generation: 1
    name: search
    namespace: shop
    resourceVersion: "328"
    uid: b36609b2-1b2d-466f-aeaf-626b520eb59a
  spec:
    progressDeadlineSeconds: 600
    replicas: 2
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: search
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: search
      spec:
        containers:
        - image: example.com/search:1
          imagePullPolicy: IfNotPresent
          name: search
          resources:
            requests:
              cpu: 2500m
              memory: 4Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T17:50:32Z"
      lastUpdateTime: "2026-12-25T17:50:32Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-25T17:50:32Z"
      lastUpdateTime: "2026-12-25T17:50:32Z"
      message: ReplicaSet "search-6947bb8656" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 1
    replicas: 2
    unavailableReplicas: 2
    updatedReplicas: 2
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T17:50:28Z"
    generation: 1
    name: web
    namespace: shop
    resourceVersion: "282"
    uid: 7ccf5204-1ee8-437c-8eda-8181036714f2
  spec:
    progressDeadlineSeconds: 600
    replicas: 8
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: example.com/web:1
          imagePullPolicy: IfNotPresent
          name: web
          resources:
            requests:
              cpu: 750m
              memory: 1Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 8
    conditions:
    - lastTransitionTime: "2026-12-25T17:50:29Z"
      lastUpdateTime: "2026-12-25T17:50:29Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-25T17:50:28Z"
      lastUpdateTime: "2026-12-25T17:50:29Z"
      message: ReplicaSet "web-77ccd79d98" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 8
    replicas: 8
    updatedReplicas: 8
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T17:50:33Z"
    generation: 1
    labels:
      app: embed
      pod-template-hash: 68ccdfc59b
    name: embed-68ccdfc59b
    namespace: batch
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: embed
      uid: 5a04249e-ff33-4030-a103-577ac1d88afa
    resourceVersion: "342"
    uid: 1c6ae0f3-ad61-455c-87ed-adf70042bfdf
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: embed
        pod-template-hash: 68ccdfc59b
    template:
      metadata:
        labels:
          app: embed
          pod-template-hash: 68ccdfc59b
      spec:
        containers:
        - image: example.com/embed:1
          imagePullPolicy: IfNotPresent
          name: embed
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          pool: batch
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "3"
      deployment.kubernetes.io/max-replicas: "4"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T17:50:27Z"
    generation: 1
    labels:
      app: checkout
      pod-template-hash: 5b597fd668
    name: checkout-5b597fd668
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: checkout
      uid: e2d73b6e-789c-4b12-80a7-7ad2b8da53a1
    resourceVersion: "210"
    uid: b644ede5-cc8f-48c8-bb13-a6730180c22e
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: checkout
        pod-template-hash: 5b597fd668
    template:
      metadata:
        labels:
          app: checkout
          pod-template-hash: 5b597fd668
      spec:
        containers:
        - image: example.com/checkout:1
          imagePullPolicy: IfNotPresent
          name: checkout
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    fullyLabeledReplicas: 3
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "2"
      deployment.kubernetes.io/max-replicas: "3"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T17:50:32Z"
    generation: 1
    labels:
      app: search
      pod-template-hash: 6947bb8656
    name: search-6947bb8656
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: search
      uid: b36609b2-1b2d-466f-aeaf-626b520eb59a
    resourceVersion: "324"
    uid: a8041b90-6d71-4075-953f-b3e737a79f24
  spec:
    replicas: 2
    selector:
      matchLabels:
        app: search
        pod-template-hash: 6947bb8656
    template:
      metadata:
        labels:
          app: search
          pod-template-hash: 6947bb8656
      spec:
        containers:
        - image: example.com/search:1
          imagePullPolicy: IfNotPresent
          name: search
          resources:
            requests:
              cpu: 2500m
              memory: 4Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    fullyLabeledReplicas: 2
    observedGeneration: 1
    replicas: 2
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "8"
      deployment.kubernetes.io/max-replicas: "10"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T17:50:28Z"
    generation: 1
    labels:
      app: web
      pod-template-hash: 77ccd79d98
    name: web-77ccd79d98
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 7ccf5204-1ee8-437c-8eda-8181036714f2
    resourceVersion: "281"
    uid: f0e68406-aed6-423e-8a32-893c1f9d5f58
  spec:
    replicas: 8
    selector:
      matchLabels:
        app: web
        pod-template-hash: 77ccd79d98
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: 77ccd79d98
      spec:
        containers:
        - image: example.com/web:1
          imagePullPolicy: IfNotPresent
          name: web
          resources:
            requests:
              cpu: 750m
              memory: 1Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 8
    fullyLabeledReplicas: 8
    observedGeneration: 1
    readyReplicas: 8
    replicas: 8
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    creationTimestamp: "2026-12-25T17:50:25Z"
    generation: 1
    name: db
    namespace: shop
    resourceVersion: "180"
    uid: af1621e3-23f7-4333-8e0b-e75c2ad53376
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: OrderedReady
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: db
    serviceName: db
    template:
      metadata:
        labels:
          app: db
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app: db
              topologyKey: topology.kubernetes.io/zone
        containers:
        - image: example.com/db:1
          imagePullPolicy: IfNotPresent
          name: db
          resources:
            requests:
              cpu: "1"
              memory: 6Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
  status:
    availableReplicas: 3
    collisionCount: 0
    currentReplicas: 3
    currentRevision: db-76746c6f84
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    updateRevision: db-76746c6f84
    updatedReplicas: 3
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    annotations:
      deprecated.daemonset.template.generation: "1"
    creationTimestamp: "2026-12-25T17:50:23Z"
    generation: 1
    name: logs
    namespace: kube-system
    resourceVersion: "151"
    uid: 2fa66ab0-5f39-4d2b-9068-dc7350d9fd95
  spec:
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: logs
    template:
      metadata:
        labels:
          app: logs
      spec:
        containers:
        - image: example.com/logs:1
          imagePullPolicy: IfNotPresent
          name: logs
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        tolerations:
        - operator: Exists
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      type: RollingUpdate
  status:
    currentNumberScheduled: 8
    desiredNumberScheduled: 8
    numberAvailable: 8
    numberMisscheduled: 0
    numberReady: 8
    observedGeneration: 1
    updatedNumberScheduled: 8
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2026-12-25T17:50:30Z"
    generation: 1
    labels:
      app: render
      batch.kubernetes.io/controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      batch.kubernetes.io/job-name: render
      controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
      job-name: render
    name: render
    namespace: batch
    resourceVersion: "310"
    uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 40
    manualSelector: false
    parallelism: 4
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
    suspend: false
    template:
      metadata:
        labels:
          app: render
          batch.kubernetes.io/controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
          batch.kubernetes.io/job-name: render
          controller-uid: 6a13f314-ad31-4120-bd8d-69abd605c05d
          job-name: render
      spec:
        containers:
        - image: example.com/render:1
          imagePullPolicy: IfNotPresent
          name: render
          resources:
            requests:
              cpu: "3"
              memory: 4Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          pool: batch
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        tolerations:
        - key: batch
          operator: Exists
  status:
    active: 4
    ready: 4
    startTime: "2026-12-25T17:50:30Z"
    terminating: 0
    uncountedTerminatedPods: {}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-12-25T17:50:23Z"
    generation: 1
    name: web
    namespace: shop
    resourceVersion: "277"
    uid: d21af5a1-e40a-4807-bfa4-5f66df885895
  spec:
    maxUnavailable: 2
    selector:
      matchLabels:
        app: web
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T17:50:29Z"
      message: ""
      observedGeneration: 1
      reason: SufficientPods
      status: "True"
      type: DisruptionAllowed
    currentHealthy: 8
    desiredHealthy: 6
    disruptionsAllowed: 2
    expectedPods: 8
    observedGeneration: 1
kind: List
metadata:
  resourceVersion: ""
