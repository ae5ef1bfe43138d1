apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright
spec:
  template:
    spec:
      containers:
        - name: rackwright
          env:
            - {name: RACKWRIGHT_IMAGE_CACHE_SIZE, value: 20Gi}
      volumes:
        # A little more than the cache may hold, because the kubelet evicts a pod that passes this.
        - name: images
          emptyDir: {sizeLimit: 22Gi}
