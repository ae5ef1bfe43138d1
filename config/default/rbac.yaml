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
  - apiGroups: [metal3.io]
    resources: [hardwaredata]
    verbs: [get]
  # Where OpenShift names the image for customDeploy: install_coreos.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [coreos-bootimages]
    verbs: [get]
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
# For the Secret rackwright-boot, which the controller makes when it is first given a ramdisk.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rackwright
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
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
