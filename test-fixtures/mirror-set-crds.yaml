# OpenShift's two kinds of mirror set, with their names and no schema.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imagedigestmirrorsets.config.openshift.io
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: ImageDigestMirrorSet, plural: imagedigestmirrorsets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imagetagmirrorsets.config.openshift.io
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: ImageTagMirrorSet, plural: imagetagmirrorsets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
