# Four pods that may not preempt wait for room. Room for three appears at once; they are tried by priority, not by
# arrival.
apiVersion: workbench/v1
kind: Scenario
until: 15s
objects:
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: 10, preemptionPolicy: Never}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: medium}, value: 20, preemptionPolicy: Never}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 30, preemptionPolicy: Never}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: top}, value: 40}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '3', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker}, spec: {nodeName: n1, priorityClassName: top, containers: [{name: c, image: app, resources: {requests: {cpu: '3'}}}]}}
events:
- {at: 1.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: none}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}}}
- {at: 1.6s, create: {apiVersion: v1, kind: Pod, metadata: {name: medium}, spec: {priorityClassName: medium, containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}}}
- {at: 2.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: low}, spec: {priorityClassName: low, containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}}}
- {at: 2.6s, create: {apiVersion: v1, kind: Pod, metadata: {name: high}, spec: {priorityClassName: high, containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}}}
- {at: 6.5s, delete: {kind: Pod, namespace: default, name: blocker}}
