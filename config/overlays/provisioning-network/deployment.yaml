# kustomization.yaml fills in the words in capitals.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright
spec:
  # The address is one node's.
  replicas: 1
  template:
    spec:
      hostNetwork: true
      nodeSelector:
        rackwright.dev/provisioning-network: "true"
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      containers:
        - name: rackwright
          env:
            # Not on the node's other addresses: whoever reaches the plain listener can pose as an agent.
            - {name: RACKWRIGHT_LISTEN, value: "ADDRESS:8444"}
            - {name: RACKWRIGHT_HTTP_LISTEN, value: "ADDRESS:8080"}
            - {name: RACKWRIGHT_NETWORK_BOOT, value: "true"}
            # A listener with one address advertises that.
            - {name: RACKWRIGHT_ADVERTISE_URL, $patch: delete}
          # There is no Service to wait for.
          lifecycle: null
          ports:
            - {name: boot-http, containerPort: 8080}
        - name: dnsmasq
          image: IMAGE
          command: [sh, /etc/rackwright/netboot/dnsmasq.sh]
          workingDir: /var/lib/dnsmasq
          env:
            - {name: HTTP_LISTEN, value: "ADDRESS:8080"}
            - {name: INTERFACE, value: "INTERFACE"}
            - {name: DHCP_RANGE, value: "RANGE"}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
          securityContext:
            # Kubernetes gives capabilities only to root. dnsmasq needs the last two to become nobody.
            runAsNonRoot: false
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [NET_ADMIN, NET_BIND_SERVICE, NET_RAW, SETGID, SETUID]
          volumeMounts:
            - {name: netboot, mountPath: /etc/rackwright/netboot, readOnly: true}
            - {name: dnsmasq, mountPath: /var/lib/dnsmasq}
            # Takes the place of the controller's token, which can read every Secret.
            - {name: no-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - {name: netboot, configMap: {name: rackwright-netboot}}
        - {name: dnsmasq, emptyDir: {sizeLimit: 16Mi}}
        - {name: no-token, emptyDir: {}}
