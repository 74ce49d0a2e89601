# Serves the numbered versions in model/ on the volume claim "models". Put in your own image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: model-server
spec:
  replicas: 2
  selector:
    matchLabels: {app: model-server}
  template:
    metadata:
      labels: {app: model-server}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      containers:
        - name: server
          image: anabranch:0.1.0
          args: [--enable_batching, --restrict_models, --tensorflow_intra_op_parallelism=2]
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: rest, containerPort: 8501}
          # The ports open when the first versions have been loaded and warmed.
          startupProbe:
            httpGet: {path: /healthz, port: rest}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: rest}
          readinessProbe:
            httpGet: {path: /readyz, port: rest}
          # Requests still arrive until the cluster has taken the pod out of the service.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: models, readOnly: true}
---
apiVersion: v1
kind: Service
metadata:
  name: model-server
spec:
  selector: {app: model-server}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: rest, port: 8501, targetPort: rest}
