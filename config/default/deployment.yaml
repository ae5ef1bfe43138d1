apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright
spec:
  replicas: 2
  # A pod from before leader election pays no heed to the Lease, so it must be gone before a new one starts.
  strategy:
    type: Recreate
  template:
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: rackwright
      serviceAccountName: rackwright
      securityContext:
        # No runAsUser: the image names one, and OpenShift assigns its own.
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: rackwright
          image: rackwright
          args: [run, "--health-addr=:9440", --enable-leader-election]
          env:
            # Said twice, because an overlay that has args of its own replaces those above.
            - {name: RACKWRIGHT_ENABLE_LEADER_ELECTION, value: "true"}
            # Without the apiVersion, a server-side apply conflicts with an earlier client-side one.
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
            - name: POD_IP
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: status.podIP}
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
