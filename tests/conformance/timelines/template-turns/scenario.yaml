# With the claim controller: three pods make claims from a template and take turns on one device.
# Pod c has a high priority, but evicts nobody. When a ends, c is still in backoff and b is not, so b goes first.
apiVersion: workbench/v1
kind: Scenario
until: 10s
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {capacity: {cpu: '8', memory: 32Gi, pods: '110'}}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n1-gpu}, spec: {driver: gpu.example.com, nodeName: n1, pool: {name: n1, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0}]}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: one-gpu}, spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}}
events:
- {at: 1.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {workbench/runtime: 3s}}, spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}], containers: [{name: c, image: app, resources: {claims: [{name: gpu}]}}]}}}
- {at: 2.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: b, annotations: {workbench/runtime: 1s}}, spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}], containers: [{name: c, image: app, resources: {claims: [{name: gpu}]}}]}}}
- {at: 3.3s, create: {apiVersion: v1, kind: Pod, metadata: {name: c, annotations: {workbench/runtime: 2s}}, spec: {priorityClassName: high, resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}], containers: [{name: c, image: app, resources: {claims: [{name: gpu}]}}]}}}
