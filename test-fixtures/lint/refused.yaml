# The API server refuses each of these. A comment gives the code of the finding on its line, and some of its words.
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: case
spec:
  online: true
  bootMacAddress: "52:54:00:00:01:01" # unknown-field: did you mean spec.bootMACAddress?
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: typo
spec:
  online: true
  bmc:
    address: redfish://typo.example
    credentialName: elsewhere # unknown-field: did you mean spec.bmc.credentialsName?
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: level
spec:
  online: true
  bmc:
    address: redfish://level.example
  credentialsName: elsewhere # unknown-field: did you mean spec.bmc.credentialsName?
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: metadata
  lables: # unknown-field: did you mean metadata.labels?
    rack: a
spec:
  online: true
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: login
spec:
  online: true
  bmc:
    address: redfish://login.example
    credentialsName: elsewhere
    username: hunter1 # inline-credentials: move them to a Secret
    password: hunter2 # inline-credentials: spec.bmc.password
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: value-in-key
spec:
  online: true
  bmc:
    address: redfish://value-in-key.example
    credentialsName: elsewhere
    root:hunter2: x # unknown-field: unknown field spec.bmc.root:…
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: no-online
spec: # missing-field: spec.online is required
  description: none
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: quoted
spec:
  online: "true" # wrong-type: write it without quotes
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: number
spec:
  online: true
  bootMACAddress: 525400123456 # wrong-type: put it in quotes
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: short-mac
spec:
  online: true
  bootMACAddress: 52:54:00:12:34 # invalid-mac: is not a MAC address
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: pasted-mac
spec:
  online: true
  bootMACAddress: "52:54:00:00:01:02\u00a0" # invalid-spec: not ASCII
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: mode
spec:
  online: true
  bootMode: uefi # invalid-value: must be one of UEFI, UEFISecureBoot, legacy
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: format
spec:
  online: true
  image:
    url: http://images.example/live.iso
    format: iso # invalid-value: live-iso
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: size
spec:
  online: true
  rootDeviceHints:
    minSizeGigabytes: -1 # invalid-value: must be at least 0
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: device
spec:
  online: true
  rootDeviceHints:
    deviceName: sda # invalid-spec: must be /dev/NAME
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: nic
spec:
  online: true
  networkInterfaces:
    - name: eno 1 # invalid-value: spec.networkInterfaces[0].name must match
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: no-checksum
spec:
  online: true
  image: # invalid-spec: spec.image.checksum is missing
    url: http://images.example/a.raw
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: one-slash
spec:
  online: true
  image:
    url: http:/images.example/a.raw # invalid-spec: two slashes
    checksum: http://images.example/SUMS
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: stays-on
spec:
  online: false # invalid-spec: spec.disablePowerOff
  disablePowerOff: true
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: secure-ipmi
spec:
  online: true
  bootMode: UEFISecureBoot # invalid-spec: over IPMI
  bmc:
    address: ipmi://secure-ipmi.example
    credentialsName: elsewhere
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: firmware
spec:
  online: true
  firmware: # invalid-spec: HostFirmwareSettings
    sriovEnabled: true
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: raid
spec:
  online: true
  raid:
    softwareRAIDVolumes: # invalid-spec: must have level 1
      - {level: "0", rootVolume: true}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: Worker_1 # invalid-value: metadata.name must be
spec:
  online: true
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: 4c4c4544-0035-3410-8050-000000000001 # invalid-spec: is a UUID
spec:
  online: true
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: label
  labels:
    rack: row a # invalid-value: metadata.labels.rack must be
spec:
  online: true
---
apiVersion: metal3.io/v1alpha1
kind: BaremetalHost # invalid-value: kind must be BareMetalHost
metadata:
  name: kind
spec:
  online: true
---
apiVersion: metal3.io/v1 # invalid-value: apiVersion must be metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: version
spec:
  online: true
---
apiVersion: metal3.io/v1alpha1
kind: HostUpdatePolicy
metadata:
  name: policy
spec:
  firmwareUpdate: onReboot # unknown-field: did you mean spec.firmwareUpdates?
---
apiVersion: metal3.io/v1alpha1
kind: BMCEventSubscription
metadata:
  name: events
spec:
  hostName: case
  destination: https://events.example # invalid-spec: a URL with a path
