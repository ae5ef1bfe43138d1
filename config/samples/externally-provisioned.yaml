# A server that is already installed. Only its power is managed; deleting the host powers it off.
apiVersion: v1
kind: Secret
metadata:
  name: master-0-bmc
stringData:
  username: admin
  password: change-me
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: master-0
spec:
  online: true
  externallyProvisioned: true
  bootMACAddress: "52:54:00:ee:5e:b0"
  bmc:
    # With no path, the BMC's only system is meant.
    address: redfish://bmc-0.example
    credentialsName: master-0-bmc
