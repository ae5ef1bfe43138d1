# Generated from config/ by: UPDATE_MANIFESTS=1 cargo test --test cli renderings
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/name: rackwright
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
  name: rackwright-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: rackwright
  name: rackwright
  namespace: rackwright-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: rackwright
  name: rackwright
  namespace: rackwright-system
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - rackwright
  resources:
  - leases
  verbs:
  - get
  - list
  - watch
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rackwright
  name: rackwright
rules:
- apiGroups:
  - metal3.io
  resources:
  - baremetalhosts
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - metal3.io
  resources:
  - baremetalhosts/status
  verbs:
  - patch
- apiGroups:
  - metal3.io
  resources:
  - bmceventsubscriptions
  - dataimages
  - hostupdatepolicies
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - metal3.io
  resources:
  - firmwareschemas
  - hardwaredata
  - hostfirmwarecomponents
  - hostfirmwaresettings
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - metal3.io
  resources:
  - baremetalhosts/finalizers
  - hostfirmwaresettings/finalizers
  verbs:
  - update
- apiGroups:
  - metal3.io
  resources:
  - bmceventsubscriptions/status
  - dataimages/status
  - hostfirmwarecomponents/status
  - hostfirmwaresettings/status
  verbs:
  - update
  - patch
- apiGroups:
  - metal3.io
  resources:
  - hostclaims
  - preprovisioningimages
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - create
  - update
  - patch
  - delete
- apiGroups:
  - config.openshift.io
  resources:
  - imagedigestmirrorsets
  - imagetagmirrorsets
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: rackwright
  name: rackwright
  namespace: rackwright-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: rackwright
subjects:
- kind: ServiceAccount
  name: rackwright
  namespace: rackwright-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: rackwright
  name: rackwright
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rackwright
subjects:
- kind: ServiceAccount
  name: rackwright
  namespace: rackwright-system
---
apiVersion: v1
data:
  boot.ipxe: |
    #!ipxe
    # Goes into the TFTP folder. The controller's --http-listen, as servers reach it:
    set rackwright http://192.0.2.2:8080

    # A controller that is restarting gets two minutes. An installed server must start even if there is none.
    set tries:int32 0
    :ask
    chain --replace --autofree --timeout 10000 ${rackwright}/ipxe/${netX/mac:hexhyp} ||
    inc tries
    iseq ${tries} 12 && goto disk ||
    sleep 10
    goto ask

    :disk
    echo Rackwright does not answer: booting from disk
    iseq ${platform} pcbios && sanboot --no-describe --drive 0x80 ||
    exit 1
  dnsmasq.sh: |
    # shellcheck shell=sh
    # Puts the site's values into the files of config/netboot, which lie beside this one, and becomes dnsmasq.
    # It writes only to the current folder. Arguments go to dnsmasq.
    set -eu
    files=$(dirname "$0")

    case $DHCP_RANGE in
      # Any address of the network stands for it.
      proxy) template=proxy.conf range=${HTTP_LISTEN%:*},proxy ;;
      *) template=server.conf range=$DHCP_RANGE,1h ;;
    esac

    mkdir -p tftp
    ln -sf /usr/lib/ipxe/undionly.kpxe /usr/lib/ipxe/snponly.efi tftp/
    sed "s|^set rackwright .*|set rackwright http://$HTTP_LISTEN|" "$files/boot.ipxe" >tftp/boot.ipxe
    sed -e "s|^interface=.*|interface=$INTERFACE|" -e "s|^dhcp-range=.*|dhcp-range=$range|" \
      -e "s|^tftp-root=.*|tftp-root=$PWD/tftp|" "$files/$template" >dnsmasq.conf

    exec dnsmasq --keep-in-foreground --log-facility=- --pid-file --conf-file=dnsmasq.conf \
      --dhcp-leasefile="$PWD/leases" "$@"
  proxy.conf: |
    # dnsmasq beside the site's own DHCP server. It gives out no addresses, only what to boot. See docs/network-boot.md.

    # Your site's values. The range is the network's own address.
    interface=eth1
    dhcp-range=192.0.2.0,proxy
    tftp-root=/srv/tftp

    # No DNS, and no sockets on other interfaces.
    port=0
    bind-dynamic
    enable-tftp

    # The firmware is given iPXE, and iPXE the script. Some firmware calls x86-64 UEFI 7, and some 9.
    dhcp-userclass=set:ipxe,iPXE
    pxe-service=tag:!ipxe,x86PC,"iPXE",undionly.kpxe
    pxe-service=tag:!ipxe,7,"iPXE",snponly.efi
    pxe-service=tag:!ipxe,9,"iPXE",snponly.efi
    pxe-service=tag:ipxe,x86PC,"Rackwright",boot.ipxe
    pxe-service=tag:ipxe,7,"Rackwright",boot.ipxe
    pxe-service=tag:ipxe,9,"Rackwright",boot.ipxe
  server.conf: |
    # dnsmasq as the only DHCP server of a provisioning network. See docs/network-boot.md.

    # Your site's values. dnsmasq names its own address as the router; if that is wrong, add dhcp-option=option:router,ADDRESS.
    interface=eth1
    dhcp-range=192.0.2.100,192.0.2.250,1h
    tftp-root=/srv/tftp

    # No DNS, and no sockets on other interfaces.
    port=0
    bind-dynamic
    enable-tftp
    dhcp-authoritative
    # The firmware, iPXE and the agent each name themselves differently, and would take three addresses.
    dhcp-ignore-clid

    # The firmware is given iPXE, and iPXE the script. Some firmware calls x86-64 UEFI 7, and some 9.
    dhcp-userclass=set:ipxe,iPXE
    dhcp-match=set:bios,option:client-arch,0
    dhcp-match=set:uefi,option:client-arch,7
    dhcp-match=set:uefi,option:client-arch,9
    dhcp-boot=tag:!ipxe,tag:bios,undionly.kpxe
    dhcp-boot=tag:!ipxe,tag:uefi,snponly.efi
    dhcp-boot=tag:ipxe,boot.ipxe
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: rackwright
  name: rackwright-netboot-kfhk5bf7k2
  namespace: rackwright-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: rackwright
  name: rackwright
  namespace: rackwright-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: rackwright
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rackwright
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: rackwright
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - run
        - --health-addr=:9440
        - --enable-leader-election
        env:
        - name: RACKWRIGHT_LISTEN
          value: __address__:8444
        - name: RACKWRIGHT_HTTP_LISTEN
          value: __address__:8080
        - name: RACKWRIGHT_NETWORK_BOOT
          value: "true"
        - name: RACKWRIGHT_IMAGE_CACHE_SIZE
          value: 20Gi
        - name: RACKWRIGHT_RAMDISK
          value: /usr/local/share/rackwright/ramdisk
        - name: RACKWRIGHT_IMAGE_CACHE
          value: /var/cache/rackwright
        - name: RACKWRIGHT_ENABLE_LEADER_ELECTION
          value: "true"
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
        - name: POD_IP
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: status.podIP
        - name: RACKWRIGHT_LOG_FORMAT
          value: json
        image: localhost/rackwright:0.1.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
        name: rackwright
        ports:
        - containerPort: 8080
          name: boot-http
        - containerPort: 8444
          name: boot
        - containerPort: 8443
          name: metrics
        - containerPort: 9440
          name: health
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /var/cache/rackwright
          name: images
      - command:
        - sh
        - /etc/rackwright/netboot/dnsmasq.sh
        env:
        - name: HTTP_LISTEN
          value: __address__:8080
        - name: INTERFACE
          value: __interface__
        - name: DHCP_RANGE
          value: __dhcpRange__
        image: localhost/rackwright:0.1.0
        name: dnsmasq
        resources:
          requests:
            cpu: 10m
            memory: 16Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            add:
            - NET_ADMIN
            - NET_BIND_SERVICE
            - NET_RAW
            - SETGID
            - SETUID
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: false
          runAsUser: 0
        volumeMounts:
        - mountPath: /etc/rackwright/netboot
          name: netboot
          readOnly: true
        - mountPath: /var/lib/dnsmasq
          name: dnsmasq
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: no-token
          readOnly: true
        workingDir: /var/lib/dnsmasq
      hostNetwork: true
      nodeSelector:
        rackwright.dev/provisioning-network: "true"
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: rackwright
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Exists
      volumes:
      - configMap:
          name: rackwright-netboot-kfhk5bf7k2
        name: netboot
      - emptyDir:
          sizeLimit: 16Mi
        name: dnsmasq
      - emptyDir: {}
        name: no-token
      - emptyDir:
          sizeLimit: 22Gi
        name: images
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: rackwright
  name: rackwright
  namespace: rackwright-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: rackwright
  unhealthyPodEvictionPolicy: AlwaysAllow
