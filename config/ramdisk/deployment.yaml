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
            # Put the Service's external address here.
            - {name: RACKWRIGHT_ADVERTISE_URL, value: "https://rackwright.example:8444"}
            - {name: RACKWRIGHT_RAMDISK, value: /usr/local/share/rackwright/ramdisk}
            - {name: RACKWRIGHT_IMAGE_CACHE, value: /var/cache/rackwright}
            - {name: RACKWRIGHT_IMAGE_CACHE_SIZE, value: 50Gi}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - name: boot
              containerPort: 8444
          volumeMounts:
            - name: images
              mountPath: /var/cache/rackwright
      volumes:
        # A persistent volume in its place keeps the images when the pod is replaced.
        - name: images
          emptyDir: {}
