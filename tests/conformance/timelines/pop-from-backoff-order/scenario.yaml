# Two pods are backing off when room for one appears. First the low-priority pod's backoff ends in an earlier second,
# and it wins; then both end in the same second, and priority decides.
apiVersion: workbench/v1
kind: Scenario
until: 15s
objects:
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100, preemptionPolicy: Never}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '2', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {capacity: {cpu: '2', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker-1}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker-2}, spec: {nodeName: n2, containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}
events:
- {at: 2.7s, create: {apiVersion: v1, kind: Pod, metadata: {name: low-1}, spec: {nodeSelector: {kubernetes.io/hostname: n1}, containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 3.25s, create: {apiVersion: v1, kind: Pod, metadata: {name: high-1}, spec: {priorityClassName: high, nodeSelector: {kubernetes.io/hostname: n1}, containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 3.5s, delete: {kind: Pod, namespace: default, name: blocker-1}}
- {at: 6.5s, delete: {kind: Pod, namespace: default, name: high-1}}
- {at: 9.2s, create: {apiVersion: v1, kind: Pod, metadata: {name: low-2}, spec: {nodeSelector: {kubernetes.io/hostname: n2}, containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 9.4s, create: {apiVersion: v1, kind: Pod, metadata: {name: high-2}, spec: {priorityClassName: high, nodeSelector: {kubernetes.io/hostname: n2}, containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 9.6s, delete: {kind: Pod, namespace: default, name: blocker-2}}
