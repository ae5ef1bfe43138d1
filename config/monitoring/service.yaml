# Its name becomes the label `job`, which the rules use.
apiVersion: v1
kind: Service
metadata:
  name: rackwright-metrics
spec:
  clusterIP: None
  # A replica that is not ready is worth watching too.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: rackwright
  ports:
    - name: metrics
      port: 8443
      targetPort: metrics
