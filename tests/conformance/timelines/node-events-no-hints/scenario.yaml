# node-events on 1.32 with queueing hints turned off, which brings preCheck back.
apiVersion: workbench/v1
kind: Scenario
until: 22s
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '4', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: '3'}}}]}}
events:
- {at: 1.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 3.6s, patch: {kind: Node, name: n1, merge: {metadata: {annotations: {note: x}}}}}
- {at: 4.6s, patch: {kind: Node, name: n1, merge: {metadata: {labels: {rack: r1}}}}}
- {at: 9.3s, create: {apiVersion: v1, kind: Node, metadata: {name: small, labels: {kubernetes.io/hostname: small}}, status: {capacity: {cpu: '1', memory: 16Gi, pods: '110'}}}}
- {at: 11.6s, create: {apiVersion: v1, kind: Node, metadata: {name: tainted, labels: {kubernetes.io/hostname: tainted}}, spec: {taints: [{key: dedicated, effect: NoSchedule}]}, status: {capacity: {cpu: '4', memory: 16Gi, pods: '110'}}}}
- {at: 16.3s, create: {apiVersion: v1, kind: Node, metadata: {name: big, labels: {kubernetes.io/hostname: big}}, status: {capacity: {cpu: '4', memory: 16Gi, pods: '110'}}}}
