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
                x-kubernetes-validations:
                - message: must be six pairs of hex digits
                  rule: self.matches(r'(?i)^\s*(([0-9a-f]{2}[:.-]?){5}[0-9a-f]{2})?\s*$')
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
                description: "Not supported: use a HostFirmwareSettings object."
                properties:
                  simultaneousMultithreadingEnabled:
                    type: boolean
                  sriovEnabled:
                    type: boolean
                  virtualizationEnabled:
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: is not supported; use a HostFirmwareSettings object
                  rule: "!has(self.virtualizationEnabled) && !has(self.simultaneousMultithreadingEnabled) && !has(self.sriovEnabled)"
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
                    x-kubernetes-validations:
                    - message: must be a URL such as https://HOST/FILE or oci://REGISTRY/NAME:TAG
                      rule: self.matches(r'(?i)^$|^\s*(https?|ftp|gopher|oci)://[^\s/]')
                required:
                - url
                type: object
                x-kubernetes-validations:
                - message: checksum is required, except for a live ISO or an oci:// URL
                  rule: >-
                    (has(self.checksum) && size(self.checksum) > 0) || (has(self.format) &&
                    self.format == 'live-iso') || self.url.matches(r'^$|^\s*oci://')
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
                      maxLength: 64
                      type: string
                    name:
                      maxLength: 253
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
                  x-kubernetes-validations:
                  - message: needs either name or macAddress
                    rule: >-
                      (has(self.name) && size(self.name) > 0) != (has(self.macAddress) &&
                      size(self.macAddress) > 0)
                maxItems: 64
                type: array
                x-kubernetes-validations:
                - message: a name is repeated
                  rule: >-
                    self.all(a, !has(a.name) || size(a.name) == 0 || self.exists_one(b, has(b.name)
                    && b.name.lowerAscii() == a.name.lowerAscii()))
                - message: a macAddress is repeated
                  rule: >-
                    self.all(a, !has(a.macAddress) || size(a.macAddress) == 0 || self.exists_one(b,
                    has(b.macAddress) && b.macAddress.lowerAscii() == a.macAddress.lowerAscii()))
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
                description: RAID volumes to build, through the BMC or in software.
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
                      x-kubernetes-validations:
                      - message: physicalDisks needs controller
                        rule: "!(has(self.physicalDisks) && size(self.physicalDisks) > 0) || (has(self.controller) && size(self.controller) > 0)"
                      - message: numberOfPhysicalDisks must be the number of physicalDisks
                        rule: "!(has(self.physicalDisks) && size(self.physicalDisks) > 0) || !has(self.numberOfPhysicalDisks) || self.numberOfPhysicalDisks == size(self.physicalDisks)"
                    maxItems: 256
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
                      x-kubernetes-validations:
                      - message: a rootVolume must have level 1
                        rule: "!has(self.rootVolume) || !self.rootVolume || self.level == '1'"
                    maxItems: 2
                    nullable: true
                    type: array
                type: object
                x-kubernetes-validations:
                - message: hardwareRAIDVolumes and softwareRAIDVolumes cannot be combined
                  rule: "!(has(self.hardwareRAIDVolumes) && size(self.hardwareRAIDVolumes) > 0 && has(self.softwareRAIDVolumes) && size(self.softwareRAIDVolumes) > 0)"
                - message: only one volume can be the rootVolume
                  rule: "!has(self.softwareRAIDVolumes) || size(self.softwareRAIDVolumes.filter(v, has(v.rootVolume) && v.rootVolume)) < 2"
              rootDeviceHints:
                description: Which disk a disk image is written to.
                properties:
                  deviceName:
                    type: string
                    x-kubernetes-validations:
                    - message: must be /dev/NAME or /dev/disk/by-path/NAME
                      rule: self.matches('(?i)^(/dev/(disk/by-path/)?[^/]+)?$')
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
            x-kubernetes-validations:
            - message: online cannot be false with disablePowerOff
              optionalOldSelf: true
              rule: "!(has(self.disablePowerOff) && self.disablePowerOff && !self.online) || (oldSelf.hasValue() && has(oldSelf.value().disablePowerOff) && oldSelf.value().disablePowerOff && !oldSelf.value().online)"
            - message: bootMode UEFISecureBoot needs a Redfish address
              optionalOldSelf: true
              rule: "!(has(self.bootMode) && self.bootMode == 'UEFISecureBoot' && has(self.bmc) && self.bmc.address.matches('^(ipmi:|libvirt:|[^:]+$|[0-9.]+:[0-9]+$)')) || (oldSelf.hasValue() && has(oldSelf.value().bootMode) && oldSelf.value().bootMode == 'UEFISecureBoot' && has(oldSelf.value().bmc) && oldSelf.value().bmc.address == self.bmc.address)"
            - message: raid.hardwareRAIDVolumes needs a Redfish address
              optionalOldSelf: true
              rule: "!(has(self.raid) && has(self.raid.hardwareRAIDVolumes) && size(self.raid.hardwareRAIDVolumes) > 0 && has(self.bmc) && self.bmc.address.matches('^(ipmi:|libvirt:|[^:]+$|[0-9.]+:[0-9]+$)')) || (oldSelf.hasValue() && has(oldSelf.value().raid) && has(oldSelf.value().raid.hardwareRAIDVolumes) && size(oldSelf.value().raid.hardwareRAIDVolumes) > 0 && has(oldSelf.value().bmc) && oldSelf.value().bmc.address == self.bmc.address)"
            - message: libvirt:// needs bootMACAddress
              optionalOldSelf: true
              rule: "!(!(has(self.bootMACAddress) && size(self.bootMACAddress) > 0) && has(self.bmc) && self.bmc.address.startsWith('libvirt://')) || (oldSelf.hasValue() && !(has(oldSelf.value().bootMACAddress) && size(oldSelf.value().bootMACAddress) > 0) && has(oldSelf.value().bmc) && oldSelf.value().bmc.address == self.bmc.address)"
            - message: rootDeviceHints cannot be combined with a rootVolume
              optionalOldSelf: true
              rule: "!(has(self.rootDeviceHints) && has(self.raid) && has(self.raid.softwareRAIDVolumes) && self.raid.softwareRAIDVolumes.exists(v, has(v.rootVolume) && v.rootVolume)) || (oldSelf.hasValue() && has(oldSelf.value().rootDeviceHints) && has(oldSelf.value().raid) && has(oldSelf.value().raid.softwareRAIDVolumes) && oldSelf.value().raid == self.raid)"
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
                        maxItems: 256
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
        x-kubernetes-validations:
        - message: a host's name must not be a UUID
          optionalOldSelf: true
          rule: >-
            oldSelf.hasValue() ||
            !self.metadata.name.matches('^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$|^[0-9a-f]{32}$')
    served: true
    storage: true
    subresources:
      status: {}
