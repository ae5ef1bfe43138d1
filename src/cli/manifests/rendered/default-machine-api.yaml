# Generated from config/ by: UPDATE_MANIFESTS=1 cargo test --test cli renderings
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/name: rackwright
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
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
kind: ClusterRole
metadata:
  name: rackwright-machines
rules:
- apiGroups:
  - machine.openshift.io
  resources:
  - machinesets
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - machine.openshift.io
  resources:
  - machines
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - machine.openshift.io
  resources:
  - machinesets/status
  - machines/status
  - machinesets/finalizers
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackwright-nodes
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ""
  resourceNames:
  - kube-system
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - list
  - watch
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests/approval
  verbs:
  - patch
- apiGroups:
  - certificates.k8s.io
  resourceNames:
  - kubernetes.io/kube-apiserver-client-kubelet
  - kubernetes.io/kubelet-serving
  resources:
  - signers
  verbs:
  - approve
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
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rackwright-machines
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rackwright-machines
subjects:
- kind: ServiceAccount
  name: rackwright
  namespace: rackwright-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rackwright-nodes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rackwright-nodes
subjects:
- kind: ServiceAccount
  name: rackwright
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
  replicas: 2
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
        - name: RACKWRIGHT_MACHINE_API
          value: "true"
        - name: RACKWRIGHT_BOOTSTRAP_GROUP
          value: system:bootstrappers:kubeadm:default-node-token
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
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: rackwright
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
