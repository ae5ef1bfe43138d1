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
          lifecycle:
            # It goes on serving until the Service has stopped sending it connections.
            preStop:
              exec: {command: [sleep, "5"]}
          ports:
            - name: boot
              containerPort: 8444
          volumeMounts:
            - name: images
              mountPath: /var/cache/rackwright
      volumes:
        # Two pods cannot share a cache. For a persistent one, see docs/high-availability.md.
        - name: images
          emptyDir: {}
