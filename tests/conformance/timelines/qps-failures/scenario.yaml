# Ten pods that fit nowhere arrive ahead of one that fits, under a limit of 2 requests a second with a burst of 5. The
# scheduling loop waits for each failure's status write, so the attempts themselves are paced.
apiVersion: workbench/v1
kind: Scenario
until: 15s
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '4', memory: 16Gi, pods: '110'}}}
events:
- {at: 3.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-0}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.35s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-1}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.4s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-2}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.45s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-3}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.5s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-4}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.55s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-5}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.6s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-6}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.65s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-7}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.7s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-8}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.75s, create: {apiVersion: v1, kind: Pod, metadata: {name: big-9}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '8'}}}]}}}
- {at: 3.8s, create: {apiVersion: v1, kind: Pod, metadata: {name: small}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}}}
