# Pods of equal priority arrive as a, b, c. Then a alone is retried and fails, which puts it behind the others when
# room for two appears.
apiVersion: workbench/v1
kind: Scenario
until: 16s
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, spec: {taints: [{key: dedicated, effect: NoSchedule}]}, status: {capacity: {cpu: '2', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}
events:
- {at: 1.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}, {key: node.kubernetes.io/unreachable, operator: Exists}], containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}}}
- {at: 1.6s, create: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}, {key: node.kubernetes.io/unreachable, operator: Exists}, {key: dedicated, operator: Exists}], containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}}}
- {at: 2.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: c}, spec: {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}, {key: node.kubernetes.io/unreachable, operator: Exists}, {key: dedicated, operator: Exists}], containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}}}
- {at: 4.6s, patch: {kind: Pod, namespace: default, name: a, merge: {spec: {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}, {key: node.kubernetes.io/unreachable, operator: Exists}, {key: dedicated, operator: Exists}]}}}}
- {at: 14.3s, delete: {kind: Pod, namespace: default, name: blocker}}
