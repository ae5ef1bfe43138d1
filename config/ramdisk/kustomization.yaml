# config/default, with the agent: inspection, cleaning and disk images.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rackwright-system
resources:
  - ../default
  - service.yaml
patches:
  - path: deployment.yaml
