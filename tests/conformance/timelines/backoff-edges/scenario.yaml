# Single wake-ups just after a backoff ends (retried at once) and just before (retried at the next tick) pin the
# backoffs of 1, 2, 4, 8 and 10 s.
apiVersion: workbench/v1
kind: Scenario
until: 29.5s
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '4', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: '3'}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-0}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-1}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-2}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-3}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-4}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
events:
- {at: 1.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 2.65s, delete: {kind: Pod, namespace: default, name: filler-0}}
- {at: 4.35s, delete: {kind: Pod, namespace: default, name: filler-1}}
- {at: 9.5s, delete: {kind: Pod, namespace: default, name: filler-2}}
- {at: 17.25s, delete: {kind: Pod, namespace: default, name: filler-3}}
- {at: 28.5s, delete: {kind: Pod, namespace: default, name: filler-4}}
