# A new version of shop/web in cluster-dump.yaml, with larger pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 8
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: example.com/web:2
          resources:
            requests: {cpu: "1", memory: 1Gi}
