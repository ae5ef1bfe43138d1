# The API server stores each of these. A comment gives the code of the finding on its line, and some of its words.
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: scheme
spec:
  online: true
  bmc:
    address: https://scheme.example # invalid-address: unknown scheme
    credentialsName: elsewhere
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: login
spec:
  online: true
  bmc:
    address: redfish://hunter1:hunter2@login.example # inline-credentials: move them to the Secret
    credentialsName: elsewhere
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: no-space
spec:
  online: true
  bmc: {address: "redfish://no-space.example", credentialsName: elsewhere, password:hunter2,hunter3} # inline-credentials: password:…
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: no-secret
spec:
  online: true
  bmc:
    address: redfish://no-secret.example
    credentialsName: "" # invalid-spec: credentialsName is empty
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: twice
spec:
  online: true
  online: false # repeated-key: spec.online is also on line
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: profile
spec:
  online: true
  hardwareProfile: hpe # invalid-spec: spec.hardwareProfile must be
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: checksum
spec:
  online: true
  image:
    url: http://images.example/a.raw
    checksum: abc # invalid-spec: spec.image.checksum must be 32
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: iso-by-ipxe
spec:
  online: true
  bmc:
    address: redfish://iso-by-ipxe.example # invalid-spec: cannot start a live ISO
    credentialsName: elsewhere
  image: {url: "http://images.example/live.iso", format: live-iso}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: deploy
spec:
  online: true
  customDeploy:
    method: coreos # invalid-spec: install_coreos
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: annotations
  labels:
    baremetalhost.metal3.io/paused: "" # invalid-annotation: move it to metadata.annotations
  annotations:
    baremetalhost.metal3.io/detach: # invalid-annotation: did you mean baremetalhost.metal3.io/detached?
    rackwright.dev/clean-disk: root # invalid-annotation: did you mean rackwright.dev/clean-disks?
    rackwright.io/clean-method: full # invalid-annotation: did you mean rackwright.dev/clean-method?
    rackwright.dev/cd-boot-target: dvd # invalid-annotation: must be Cd or UsbCd
spec:
  online: true
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: cleaning
  annotations:
    rackwright.dev/clean-disks: rot # invalid-annotation: must be all or root
spec:
  online: true
---
apiVersion: v1
kind: Secret
metadata:
  name: no-password # invalid-secret: has no key password
stringData: {username: hunter1, hunter2: hunter2}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: no-password
spec:
  online: true
  bmc:
    address: redfish://no-password.example
    credentialsName: no-password
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: not-text
spec:
  online: true
  bmc:
    address: redfish://not-text.example
    credentialsName: not-text
---
apiVersion: v1
kind: Secret
metadata:
  name: not-text
data:
  username: aHVudGVyMQ==
  password: hunter22 # invalid-secret: not text in base64
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: first
spec:
  online: true
  bootMACAddress: "52:54:00:00:02:01"
  bmc:
    address: redfish://first.example/redfish/v1/Systems/1
    credentialsName: elsewhere
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: copy
spec:
  online: true
  bootMACAddress: 5254.0000.0201 # duplicate-mac: conflicts with default/first at
  bmc:
    address: idrac-virtualmedia://FIRST.example:443/redfish/v1/Systems/1/ # duplicate-address: first.example/redfish/v1/systems/1 conflicts with default/first
    credentialsName: elsewhere
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: first # duplicate-name: has the same name as default/first at
spec:
  online: true
