# Servers and BMCs must reach this. Agents pin the controller's own certificate, so nothing on the way may end TLS.
apiVersion: v1
kind: Service
metadata:
  name: rackwright
  labels:
    app.kubernetes.io/name: rackwright
spec:
  type: LoadBalancer
  selector:
    app.kubernetes.io/name: rackwright
  ports:
    - name: boot
      port: 8444
      targetPort: boot
