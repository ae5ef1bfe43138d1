# Four hosts with nothing wrong, among things that are no hosts.
---
---
apiVersion: v1
kind: List
items:
  - &blade
    apiVersion: metal3.io/v1alpha1
    kind: BareMetalHost
    metadata:
      name: blade-1
      creationTimestamp: null
      labels: {example.com/rack: a}
      annotations: {example.com/note: anything, rackwright.dev/clean-disks: root}
    spec: &spec
      online: yes
      bootMACAddress: 52:54:00:12:34:56
      inspectionMode: agent
      image: ~
      bmc: &bmc
        address: redfish://chassis.example/redfish/v1/Systems/1
        credentialsName: chassis
  - <<: *blade
    metadata: {name: blade-2}
    spec:
      <<: *spec
      bootMACAddress: 52-54-00-12-34-57
      bmc:
        <<: *bmc
        address: redfish://chassis.example/redfish/v1/Systems/2
...
---
apiVersion: v1
kind: Secret
metadata: {name: chassis}
data: {username: YWRtaW4=}
stringData: {password: "007"}
--- # No host names this one.
apiVersion: v1
kind: Secret
metadata: {name: other}
stringData: {token: abc}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: notes}
data:
  host.yaml: |
    ---
    kind: BareMetalHost
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: unmanaged-1}
spec: {online: false, bootMACAddress: "", bmc: {address: "", credentialsName: ""}, image: {url: ""}}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: unmanaged-2}
spec: {online: off}
---
apiVersion: metal3.io/v1alpha1
kind: HostFirmwareSettings
metadata: {name: blade-1}
spec:
  settings: {ProcCores: 4, BootMode: Uefi}
