apiVersion: v1
kind: ServiceAccount
metadata:
  name: rackwright
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackwright
rules:
  - apiGroups: [metal3.io]
    resources: [baremetalhosts]
    verbs: [get, list, watch, patch]
  - apiGroups: [metal3.io]
    resources: [baremetalhosts/status]
    verbs: [patch]
  # OpenShift demands the right to delete an object before its owner references may be set,
  - apiGroups: [metal3.io]
    resources:
      - bmceventsubscriptions
      - dataimages
      - hostupdatepolicies
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [metal3.io]
    resources:
      - firmwareschemas
      - hardwaredata
      - hostfirmwarecomponents
      - hostfirmwaresettings
    verbs: [get, list, watch, create, update, patch, delete]
  # and this one before such a reference may hold up the owner's deletion.
  - apiGroups: [metal3.io]
    resources: [baremetalhosts/finalizers, hostfirmwaresettings/finalizers]
    verbs: [update]
  - apiGroups: [metal3.io]
    resources:
      - bmceventsubscriptions/status
      - dataimages/status
      - hostfirmwarecomponents/status
      - hostfirmwaresettings/status
    verbs: [update, patch]
  # Only to lift the finalizers that Metal3 left on them.
  - apiGroups: [metal3.io]
    resources: [hostclaims, preprovisioningimages]
    verbs: [get, list, watch, patch]
  # To see whether Metal3 still runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
  # Each host's baseline, and where OpenShift names the image for customDeploy: install_coreos.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, patch, delete]
  # Where images are mirrored. Other clusters than OpenShift need not have these kinds.
  - apiGroups: [config.openshift.io]
    resources: [imagedigestmirrorsets, imagetagmirrorsets]
    verbs: [list, watch]
  # The controller never deletes a Secret. OpenShift demands the right to before an owner reference may be set.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # To ask who is fetching /metrics, and whether they may.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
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
kind: Role
metadata:
  name: rackwright
rules:
  # For the Secret rackwright-boot, which the controller makes when it is first given a ramdisk.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # For leader election. The right to create cannot be limited to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [rackwright]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rackwright
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: rackwright
subjects:
  - kind: ServiceAccount
    name: rackwright
    namespace: rackwright-system
