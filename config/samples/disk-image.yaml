# A server that gets an operating system on its disk. The controller needs a ramdisk, and fetches the image itself.
apiVersion: v1
kind: Secret
metadata:
  name: worker-3-bmc
stringData:
  username: admin
  password: change-me
---
apiVersion: v1
kind: Secret
metadata:
  name: worker-3-user-data
stringData:
  userData: |
    #cloud-config
    ssh_authorized_keys:
      - ssh-ed25519 change-me
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: worker-3
  annotations:
    # Without this, the partition tables of all its disks are erased.
    rackwright.dev/clean-disks: root
spec:
  online: true
  bootMACAddress: "52:54:00:ee:5e:a4"
  bmc:
    address: redfish-virtualmedia://bmc-3.example/redfish/v1/Systems/1
    credentialsName: worker-3-bmc
    disableCertificateVerification: true
  image:
    url: https://images.example/debian-12-generic-amd64.qcow2
    checksum: https://images.example/SHA512SUMS
  rootDeviceHints:
    serialNumber: S4EVNX0M601234
  userData:
    name: worker-3-user-data
