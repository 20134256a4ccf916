# Steady wake-ups with an initial backoff of 3 s and a cap of 5 s.
apiVersion: workbench/v1
kind: Scenario
until: 24s
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '4', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: '3'}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-0}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-1}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-2}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-3}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-4}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-5}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-6}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-7}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-8}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-9}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-10}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-11}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-12}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-13}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-14}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-15}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-16}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-17}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-18}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-19}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-20}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-21}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-22}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: 10m}}}]}}
events:
- {at: 1.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 1.6s, delete: {kind: Pod, namespace: default, name: filler-0}}
- {at: 2.6s, delete: {kind: Pod, namespace: default, name: filler-1}}
- {at: 3.6s, delete: {kind: Pod, namespace: default, name: filler-2}}
- {at: 4.6s, delete: {kind: Pod, namespace: default, name: filler-3}}
- {at: 5.6s, delete: {kind: Pod, namespace: default, name: filler-4}}
- {at: 6.6s, delete: {kind: Pod, namespace: default, name: filler-5}}
- {at: 7.6s, delete: {kind: Pod, namespace: default, name: filler-6}}
- {at: 8.6s, delete: {kind: Pod, namespace: default, name: filler-7}}
- {at: 9.6s, delete: {kind: Pod, namespace: default, name: filler-8}}
- {at: 10.6s, delete: {kind: Pod, namespace: default, name: filler-9}}
- {at: 11.6s, delete: {kind: Pod, namespace: default, name: filler-10}}
- {at: 12.6s, delete: {kind: Pod, namespace: default, name: filler-11}}
- {at: 13.6s, delete: {kind: Pod, namespace: default, name: filler-12}}
- {at: 14.6s, delete: {kind: Pod, namespace: default, name: filler-13}}
- {at: 15.6s, delete: {kind: Pod, namespace: default, name: filler-14}}
- {at: 16.6s, delete: {kind: Pod, namespace: default, name: filler-15}}
- {at: 17.6s, delete: {kind: Pod, namespace: default, name: filler-16}}
- {at: 18.6s, delete: {kind: Pod, namespace: default, name: filler-17}}
- {at: 19.6s, delete: {kind: Pod, namespace: default, name: filler-18}}
- {at: 20.6s, delete: {kind: Pod, namespace: default, name: filler-19}}
- {at: 21.6s, delete: {kind: Pod, namespace: default, name: filler-20}}
- {at: 22.6s, delete: {kind: Pod, namespace: default, name: filler-21}}
- {at: 23.6s, delete: {kind: Pod, namespace: default, name: filler-22}}
