apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright
spec:
  # There is no leader election, and two controllers would each have an index of their own.
  replicas: 1
  strategy:
    type: Recreate
  template:
    spec:
      serviceAccountName: rackwright
      securityContext:
        # No runAsUser: the image names one, and OpenShift assigns its own.
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: rackwright
          image: rackwright
          args: [run, "--health-addr=:9440"]
          env:
            - {name: RACKWRIGHT_LOG_FORMAT, value: json}
          ports:
            - name: metrics
              containerPort: 8443
            - name: health
              containerPort: 9440
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
