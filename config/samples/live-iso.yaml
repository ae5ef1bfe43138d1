# A server that boots an ISO. The BMC fetches the ISO, so it must be able to reach the URL.
apiVersion: v1
kind: Secret
metadata:
  name: worker-1-bmc
stringData:
  username: admin
  password: change-me
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: worker-1
spec:
  online: true
  bootMACAddress: "52:54:00:ee:5e:a2"
  bmc:
    address: redfish-virtualmedia://bmc-1.example/redfish/v1/Systems/1
    credentialsName: worker-1-bmc
    # Most BMCs come with a self-signed certificate.
    disableCertificateVerification: true
  image:
    url: http://images.example/live.iso
    format: live-iso
