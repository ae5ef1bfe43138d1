# Generated from src/api by: UPDATE_CRDS=1 cargo test --test crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: baremetalhosts.metal3.io
spec:
  group: metal3.io
  names:
    kind: BareMetalHost
    plural: baremetalhosts
    shortNames:
    - bmh
    - bmhost
    singular: baremetalhost
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.operationalStatus
      name: Status
      type: string
    - jsonPath: .status.provisioning.state
      name: Provisioning Status
      type: string
    - jsonPath: .spec.consumerRef.name
      name: Consumer
      type: string
    - jsonPath: .spec.bmc.address
      name: BMC
      type: string
    - jsonPath: .status.hardwareProfile
      name: Hardware Profile
      type: string
    - jsonPath: .spec.online
      name: Online
      type: string
    - jsonPath: .status.errorMessage
      name: Error
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A physical server, managed through its BMC.
        properties:
          spec:
            description: The wanted state of the server.
            properties:
              architecture:
                description: CPU architecture, such as x86_64 or aarch64.
                type: string
              automatedCleaningMode:
                default: metadata
                description: "Whether disks are cleaned around provisioning: by default all of them. Cleaning needs a ramdisk."
                enum:
                - metadata
                - disabled
                type: string
              bmc:
                description: How to reach the server's BMC. Without it the host is unmanaged.
                properties:
                  address:
                    description: For example redfish-virtualmedia://bmc.example/redfish/v1/Systems/1.
                    type: string
                  credentialsName:
                    description: Secret in the host's namespace with the keys `username` and `password`.
                    type: string
                  disableCertificateVerification:
                    description: Accept any TLS certificate from the BMC.
                    type: boolean
                required:
                - address
                - credentialsName
                type: object
              bootMACAddress:
                description: >-
                  MAC of the NIC that the server boots from, in either case, with colons, dashes
                  or dots.
                type: string
              bootMode:
                description: How the server boots. UEFI when unset.
                enum:
                - UEFI
                - UEFISecureBoot
                - legacy
                type: string
              consumerRef:
                description: The object that uses this host.
                properties:
                  apiVersion:
                    type: string
                  fieldPath:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  resourceVersion:
                    type: string
                  uid:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              customDeploy:
                description: >-
                  With the method `install_coreos`, installs CoreOS. Removing or changing it
                  deprovisions the host.
                properties:
                  method:
                    type: string
                required:
                - method
                type: object
              description:
                description: Free text.
                type: string
              disablePowerOff:
                description: Never cut this server's power.
                type: boolean
              externallyProvisioned:
                description: "Somebody else installed the server: manage its power only."
                type: boolean
              firmware:
                description: Deprecated BIOS settings. Not supported.
                properties:
                  simultaneousMultithreadingEnabled:
                    type: boolean
                  sriovEnabled:
                    type: boolean
                  virtualizationEnabled:
                    type: boolean
                type: object
              hardwareProfile:
                description: "Deprecated: names a set of default root device hints."
                type: string
              image:
                description: The image to provision. Removing it, or changing its URL, deprovisions the host.
                properties:
                  checksum:
                    description: A hex digest, or the URL of a sums file. Not checked for a live ISO.
                    type: string
                  checksumType:
                    enum:
                    - md5
                    - sha256
                    - sha512
                    - auto
                    type: string
                  format:
                    description: "`live-iso` boots the image; the others are written to a disk."
                    enum:
                    - raw
                    - qcow2
                    - vdi
                    - vmdk
                    - live-iso
                    type: string
                  ociAuthSecretName:
                    description: Secret with registry credentials for an oci:// image.
                    type: string
                  url:
                    description: Where the image is. The BMC itself fetches a live ISO.
                    type: string
                required:
                - url
                type: object
              inspectionMode:
                description: >-
                  How the hardware is inspected. Without a ramdisk, `agent` acts as `fast`, which
                  asks only the BMC.
                enum:
                - disabled
                - agent
                - fast
                type: string
              metaData:
                description: Secret with the config drive's metadata. A live ISO has no config drive.
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              networkData:
                description: Secret with the config drive's network data. A live ISO has no config drive.
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              networkInterfaces:
                description: Switch port settings. Not supported.
                items:
                  properties:
                    hostNetworkAttachment:
                      properties:
                        name:
                          maxLength: 253
                          type: string
                        namespace:
                          maxLength: 63
                          type: string
                      type: object
                    macAddress:
                      type: string
                    name:
                      pattern: ^[a-zA-Z0-9._-]+$
                      type: string
                    switchPort:
                      properties:
                        portID:
                          type: string
                        switchID:
                          type: string
                      required:
                      - portID
                      - switchID
                      type: object
                  type: object
                type: array
              online:
                description: >-
                  Whether the server should be powered on. Provisioning starts only while this is
                  true.
                type: boolean
              preprovisioningNetworkDataName:
                description: >-
                  Secret with the ramdisk's network settings, in the shape of OpenStack's
                  network_data.json.
                type: string
              raid:
                description: RAID volumes to build. Not supported yet.
                properties:
                  hardwareRAIDVolumes:
                    description: Null keeps the volumes that exist; an empty list removes them.
                    items:
                      properties:
                        controller:
                          type: string
                        level:
                          enum:
                          - "0"
                          - "1"
                          - "2"
                          - "5"
                          - "6"
                          - 1+0
                          - 5+0
                          - 6+0
                          type: string
                        name:
                          maxLength: 64
                          type: string
                        numberOfPhysicalDisks:
                          format: int64
                          minimum: 1.0
                          type: integer
                        physicalDisks:
                          items:
                            type: string
                          type: array
                        rotational:
                          type: boolean
                        sizeGibibytes:
                          format: int64
                          minimum: 0.0
                          type: integer
                      required:
                      - level
                      type: object
                    nullable: true
                    type: array
                  softwareRAIDVolumes:
                    items:
                      properties:
                        level:
                          enum:
                          - "0"
                          - "1"
                          - 1+0
                          type: string
                        physicalDisks:
                          items:
                            properties:
                              deviceName:
                                type: string
                              hctl:
                                type: string
                              minSizeGigabytes:
                                format: int64
                                minimum: 0.0
                                type: integer
                              model:
                                type: string
                              rotational:
                                type: boolean
                              serialNumber:
                                type: string
                              vendor:
                                type: string
                              wwn:
                                type: string
                              wwnVendorExtension:
                                type: string
                              wwnWithExtension:
                                type: string
                            type: object
                          minItems: 2
                          type: array
                        rootVolume:
                          default: false
                          type: boolean
                        sizeGibibytes:
                          format: int64
                          minimum: 0.0
                          type: integer
                      required:
                      - level
                      type: object
                    maxItems: 2
                    nullable: true
                    type: array
                type: object
              rootDeviceHints:
                description: Which disk a disk image is written to.
                properties:
                  deviceName:
                    type: string
                  hctl:
                    type: string
                  minSizeGigabytes:
                    format: int64
                    minimum: 0.0
                    type: integer
                  model:
                    type: string
                  rotational:
                    type: boolean
                  serialNumber:
                    type: string
                  vendor:
                    type: string
                  wwn:
                    type: string
                  wwnVendorExtension:
                    type: string
                  wwnWithExtension:
                    type: string
                type: object
              taints:
                description: Taints for the host's Node. Not supported.
                items:
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    timeAdded:
                      description: >-
                        Time is a wrapper around time.Time which supports correct marshaling to YAML
                        and JSON.  Wrappers are provided for many of the factory methods that the time
                        package offers.
                      format: date-time
                      type: string
                    value:
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                type: array
              userData:
                description: Secret with the config drive's user data. A live ISO has no config drive.
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            required:
            - online
            type: object
          status:
            description: The observed state of the server.
            properties:
              conditions:
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              errorCount:
                default: 0
                description: Failures in a row.
                format: int64
                type: integer
              errorMessage:
                description: What is wrong and what to change. Empty when nothing is.
                type: string
              errorType:
                enum:
                - registration error
                - provisioned registration error
                - inspection error
                - preparation error
                - provisioning error
                - power management error
                - servicing error
                type: string
              goodCredentials:
                description: The Secret that the BMC last accepted.
                properties:
                  credentials:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  credentialsVersion:
                    type: string
                type: object
              hardware:
                description: What inspection found.
                properties:
                  cpu:
                    properties:
                      arch:
                        type: string
                      clockMegahertz:
                        format: double
                        type: number
                      count:
                        description: Hardware threads, over all sockets.
                        format: int64
                        type: integer
                      flags:
                        items:
                          type: string
                        type: array
                      model:
                        type: string
                    type: object
                  firmware:
                    properties:
                      bios:
                        properties:
                          date:
                            type: string
                          vendor:
                            type: string
                          version:
                            type: string
                        type: object
                    type: object
                  hostname:
                    type: string
                  nics:
                    items:
                      properties:
                        ip:
                          type: string
                        lldp:
                          properties:
                            portID:
                              type: string
                            switchID:
                              type: string
                            switchSystemName:
                              type: string
                          type: object
                        mac:
                          type: string
                        model:
                          type: string
                        name:
                          type: string
                        pciAddress:
                          type: string
                        pxe:
                          type: boolean
                        speedGbps:
                          format: int64
                          type: integer
                        vlanId:
                          format: int32
                          maximum: 4094.0
                          minimum: 0.0
                          type: integer
                        vlans:
                          items:
                            properties:
                              id:
                                format: int32
                                maximum: 4094.0
                                minimum: 0.0
                                type: integer
                              name:
                                type: string
                            type: object
                          type: array
                      type: object
                    type: array
                  ramMebibytes:
                    format: int64
                    type: integer
                  storage:
                    items:
                      properties:
                        alternateNames:
                          items:
                            type: string
                          type: array
                        hctl:
                          type: string
                        model:
                          type: string
                        name:
                          type: string
                        rotational:
                          type: boolean
                        serialNumber:
                          type: string
                        sizeBytes:
                          format: int64
                          type: integer
                        type:
                          enum:
                          - HDD
                          - SSD
                          - NVME
                          type: string
                        vendor:
                          type: string
                        wwn:
                          type: string
                        wwnVendorExtension:
                          type: string
                        wwnWithExtension:
                          type: string
                      type: object
                    type: array
                  systemVendor:
                    properties:
                      manufacturer:
                        type: string
                      productName:
                        type: string
                      serialNumber:
                        type: string
                    type: object
                type: object
              hardwareProfile:
                type: string
              lastAttemptedImage:
                properties:
                  checksum:
                    description: A hex digest, or the URL of a sums file. Not checked for a live ISO.
                    type: string
                  checksumType:
                    enum:
                    - md5
                    - sha256
                    - sha512
                    - auto
                    type: string
                  format:
                    description: "`live-iso` boots the image; the others are written to a disk."
                    enum:
                    - raw
                    - qcow2
                    - vdi
                    - vmdk
                    - live-iso
                    type: string
                  ociAuthSecretName:
                    description: Secret with registry credentials for an oci:// image.
                    type: string
                  url:
                    description: Where the image is. The BMC itself fetches a live ISO.
                    type: string
                required:
                - url
                type: object
              lastUpdated:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                type: string
              operationHistory:
                properties:
                  deprovision:
                    properties:
                      end:
                        description: >-
                          Time is a wrapper around time.Time which supports correct marshaling to YAML
                          and JSON.  Wrappers are provided for many of the factory methods that the time
                          package offers.
                        format: date-time
                        nullable: true
                        type: string
                      start:
                        description: >-
                          Time is a wrapper around time.Time which supports correct marshaling to YAML
                          and JSON.  Wrappers are provided for many of the factory methods that the time
                          package offers.
                        format: date-time
                        nullable: true
                        type: string
                    type: object
                  inspect:
                    properties:
                      end:
                        description: >-
                          Time is a wrapper around time.Time which supports correct marshaling to YAML
                          and JSON.  Wrappers are provided for many of the factory methods that the time
                          package offers.
                        format: date-time
                        nullable: true
                        type: string
                      start:
                        description: >-
                          Time is a wrapper around time.Time which supports correct marshaling to YAML
                          and JSON.  Wrappers are provided for many of the factory methods that the time
                          package offers.
                        format: date-time
                        nullable: true
                        type: string
                    type: object
                  provision:
                    properties:
                      end:
                        description: >-
                          Time is a wrapper around time.Time which supports correct marshaling to YAML
                          and JSON.  Wrappers are provided for many of the factory methods that the time
                          package offers.
                        format: date-time
                        nullable: true
                        type: string
                      start:
                        description: >-
                          Time is a wrapper around time.Time which supports correct marshaling to YAML
                          and JSON.  Wrappers are provided for many of the factory methods that the time
                          package offers.
                        format: date-time
                        nullable: true
                        type: string
                    type: object
                  register:
                    properties:
                      end:
                        description: >-
                          Time is a wrapper around time.Time which supports correct marshaling to YAML
                          and JSON.  Wrappers are provided for many of the factory methods that the time
                          package offers.
                        format: date-time
                        nullable: true
                        type: string
                      start:
                        description: >-
                          Time is a wrapper around time.Time which supports correct marshaling to YAML
                          and JSON.  Wrappers are provided for many of the factory methods that the time
                          package offers.
                        format: date-time
                        nullable: true
                        type: string
                    type: object
                type: object
              operationalStatus:
                enum:
                - ""
                - OK
                - discovered
                - error
                - delayed
                - detached
                - servicing
                type: string
              poweredOn:
                description: The power state that the BMC last reported.
                type: boolean
              provisioning:
                properties:
                  ID:
                    description: Set once the host is registered.
                    type: string
                  bootMode:
                    enum:
                    - UEFI
                    - UEFISecureBoot
                    - legacy
                    type: string
                  customDeploy:
                    properties:
                      method:
                        type: string
                    required:
                    - method
                    type: object
                  firmware:
                    properties:
                      simultaneousMultithreadingEnabled:
                        type: boolean
                      sriovEnabled:
                        type: boolean
                      virtualizationEnabled:
                        type: boolean
                    type: object
                  image:
                    description: The image that was provisioned.
                    properties:
                      checksum:
                        description: A hex digest, or the URL of a sums file. Not checked for a live ISO.
                        type: string
                      checksumType:
                        enum:
                        - md5
                        - sha256
                        - sha512
                        - auto
                        type: string
                      format:
                        description: "`live-iso` boots the image; the others are written to a disk."
                        enum:
                        - raw
                        - qcow2
                        - vdi
                        - vmdk
                        - live-iso
                        type: string
                      ociAuthSecretName:
                        description: Secret with registry credentials for an oci:// image.
                        type: string
                      url:
                        description: Where the image is. The BMC itself fetches a live ISO.
                        type: string
                    required:
                    - url
                    type: object
                  raid:
                    properties:
                      hardwareRAIDVolumes:
                        description: Null keeps the volumes that exist; an empty list removes them.
                        items:
                          properties:
                            controller:
                              type: string
                            level:
                              enum:
                              - "0"
                              - "1"
                              - "2"
                              - "5"
                              - "6"
                              - 1+0
                              - 5+0
                              - 6+0
                              type: string
                            name:
                              maxLength: 64
                              type: string
                            numberOfPhysicalDisks:
                              format: int64
                              minimum: 1.0
                              type: integer
                            physicalDisks:
                              items:
                                type: string
                              type: array
                            rotational:
                              type: boolean
                            sizeGibibytes:
                              format: int64
                              minimum: 0.0
                              type: integer
                          required:
                          - level
                          type: object
                        nullable: true
                        type: array
                      softwareRAIDVolumes:
                        items:
                          properties:
                            level:
                              enum:
                              - "0"
                              - "1"
                              - 1+0
                              type: string
                            physicalDisks:
                              items:
                                properties:
                                  deviceName:
                                    type: string
                                  hctl:
                                    type: string
                                  minSizeGigabytes:
                                    format: int64
                                    minimum: 0.0
                                    type: integer
                                  model:
                                    type: string
                                  rotational:
                                    type: boolean
                                  serialNumber:
                                    type: string
                                  vendor:
                                    type: string
                                  wwn:
                                    type: string
                                  wwnVendorExtension:
                                    type: string
                                  wwnWithExtension:
                                    type: string
                                type: object
                              minItems: 2
                              type: array
                            rootVolume:
                              default: false
                              type: boolean
                            sizeGibibytes:
                              format: int64
                              minimum: 0.0
                              type: integer
                          required:
                          - level
                          type: object
                        maxItems: 2
                        nullable: true
                        type: array
                    type: object
                  rootDeviceHints:
                    properties:
                      deviceName:
                        type: string
                      hctl:
                        type: string
                      minSizeGigabytes:
                        format: int64
                        minimum: 0.0
                        type: integer
                      model:
                        type: string
                      rotational:
                        type: boolean
                      serialNumber:
                        type: string
                      vendor:
                        type: string
                      wwn:
                        type: string
                      wwnVendorExtension:
                        type: string
                      wwnWithExtension:
                        type: string
                    type: object
                  state:
                    description: Where the host is in its lifecycle.
                    type: string
                required:
                - ID
                - state
                type: object
              provisioningFailCount:
                default: 0
                description: Failed attempts in a row with `lastAttemptedImage`.
                format: int64
                type: integer
              triedCredentials:
                description: The Secret that was last tried.
                properties:
                  credentials:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  credentialsVersion:
                    type: string
                type: object
            required:
            - errorCount
            - errorMessage
            - operationalStatus
            - poweredOn
            - provisioning
            - provisioningFailCount
            type: object
        required:
        - spec
        title: BareMetalHost
        type: object
    served: true
    storage: true
    subresources:
      status: {}
