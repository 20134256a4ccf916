# A gated pod is never tried, whatever happens in the cluster, until its last gate goes. It has no backoff to serve
# then.
apiVersion: workbench/v1
kind: Scenario
until: 15s
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '4', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: '3'}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-0}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
events:
- {at: 1.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: two-gates}, spec: {schedulingGates: [{name: example.com/one}, {name: example.com/two}], containers: [{name: c, image: app, resources: {requests: {cpu: 500m}}}]}}}
- {at: 1.6s, create: {apiVersion: v1, kind: Pod, metadata: {name: no-room}, spec: {schedulingGates: [{name: example.com/one}], containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 2.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: never}, spec: {schedulingGates: [{name: example.com/one}], containers: [{name: c, image: app, resources: {requests: {cpu: 100m}}}]}}}
- {at: 3.5s, delete: {kind: Pod, namespace: default, name: filler-0}}
- {at: 4.5s, patch: {kind: Pod, namespace: default, name: two-gates, merge: {spec: {schedulingGates: [{name: example.com/two}]}}}}
- {at: 6.5s, patch: {kind: Pod, namespace: default, name: two-gates, merge: {spec: {schedulingGates: null}}}}
- {at: 8.3s, patch: {kind: Pod, namespace: default, name: no-room, merge: {spec: {schedulingGates: null}}}}
- {at: 8.6s, delete: {kind: Pod, namespace: default, name: blocker}}
