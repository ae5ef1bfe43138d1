apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rackwright-system
labels:
  - pairs:
      app.kubernetes.io/name: rackwright
    includeSelectors: true
resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
  - disruption-budget.yaml
images:
  # Name the image that you built from the Containerfile.
  - name: rackwright
    newName: localhost/rackwright
    newTag: 0.1.0
