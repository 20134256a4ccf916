# Nothing happens in the cluster, and the longest stay is the default: 60 s in 1.20, five minutes later on.
apiVersion: workbench/v1
kind: Scenario
until: 92s
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '4', memory: 16Gi, pods: '110'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: blocker}, spec: {nodeName: n1, containers: [{name: c, image: app, resources: {requests: {cpu: '3'}}}]}}
events:
- {at: 1.4s, create: {apiVersion: v1, kind: Pod, metadata: {name: early}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
- {at: 31.5s, create: {apiVersion: v1, kind: Pod, metadata: {name: late}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]}}}
