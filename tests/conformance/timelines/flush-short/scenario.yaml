# Nothing happens in the cluster. With a longest stay of 10 s, pods are retried only by the 30 s timer, and only once
# they have stayed that long.
apiVersion: workbench/v1
kind: Scenario
until: 62s
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '4', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: '3'}}}]}}
events:
- {at: 1.4s, create: {apiVersion: v1, kind: Pod, metadata: {name: early}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 22.5s, create: {apiVersion: v1, kind: Pod, metadata: {name: late}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
