apiVersion: v1
kind: Service
metadata:
  name: rackwright
spec:
  type: NodePort
  ports:
    - name: boot
      port: 8444
      nodePort: 30444
