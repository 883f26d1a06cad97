# The RHEL workers were armed for 4.18.3. One has not been rebooted, one could not install, and one shows no change.
apiVersion: v1
kind: List
items:
- apiVersion: config.openshift.io/v1
  kind: ClusterVersion
  metadata:
    name: version
  spec:
    clusterID: 00000000-0000-4000-8000-000000000000
  status:
    desired:
      version: 4.18.3
    history:
    - state: Completed
      version: 4.18.3
      startedTime: '2025-03-01T10:00:00Z'
    - state: Completed
      version: 4.17.9
      startedTime: '2025-01-01T10:00:00Z'
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: machine-config
  spec: {}
  status:
    versions:
    - name: operator
      version: 4.18.3
    conditions:
    - type: Available
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Progressing
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Degraded
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: kube-apiserver
  spec: {}
  status:
    versions:
    - name: kube-apiserver
      version: 1.31.4
    conditions:
    - type: Available
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Progressing
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Degraded
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: network
  spec: {}
  status:
    versions:
    - name: operator
      version: 4.18.3
    conditions:
    - type: Available
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Progressing
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Degraded
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: machine-config-osimageurl
    namespace: openshift-machine-config-operator
  data:
    releaseVersion: 4.18.3
    osImageURL: ''
    baseOSContainerImage: registry.example.com/ocp/release@sha256:0c4321d09d2cb7e839999f01809d6473c36f2b2c5b120ad1b9b450b7926e9edb
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfigPool
  metadata:
    name: master
    generation: 3
    labels:
      operator.machineconfiguration.openshift.io/required-for-upgrade: ''
  spec:
    paused: false
    configuration:
      name: rendered-master-f0c373730125083d7f58e7551edf5730
      source:
      - apiVersion: machineconfiguration.openshift.io/v1
        kind: MachineConfig
        name: 00-master
    nodeSelector:
      matchLabels:
        node-role.kubernetes.io/master: ''
  status:
    observedGeneration: 3
    configuration:
      name: rendered-master-f0c373730125083d7f58e7551edf5730
      source:
      - apiVersion: machineconfiguration.openshift.io/v1
        kind: MachineConfig
        name: 00-master
    machineCount: 3
    updatedMachineCount: 3
    readyMachineCount: 3
    degradedMachineCount: 0
    unavailableMachineCount: 0
    conditions:
    - type: Updated
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Updating
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: NodeDegraded
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: RenderDegraded
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Degraded
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfigPool
  metadata:
    name: worker
    generation: 3
    labels: {}
  spec:
    paused: false
    configuration:
      name: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      source:
      - apiVersion: machineconfiguration.openshift.io/v1
        kind: MachineConfig
        name: 00-worker
    nodeSelector:
      matchLabels:
        node-role.kubernetes.io/worker: ''
  status:
    observedGeneration: 3
    configuration:
      name: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      source:
      - apiVersion: machineconfiguration.openshift.io/v1
        kind: MachineConfig
        name: 00-worker
    machineCount: 4
    updatedMachineCount: 4
    readyMachineCount: 4
    degradedMachineCount: 0
    unavailableMachineCount: 0
    conditions:
    - type: Updated
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Updating
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: NodeDegraded
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: RenderDegraded
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: Degraded
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: rendered-master-f9a8012dd937ce2926b710e2d955f134
    annotations:
      machineconfiguration.openshift.io/generated-by-controller-version: 491b941610041b308fca8e3aa0dc9cad1ea8a656
      machineconfiguration.openshift.io/release-image-version: 4.17.9
  spec:
    osImageURL: registry.example.com/ocp/release@sha256:4a21eca96889edeb6b4c2f77dfd5f742d62121ae5e1a2a445469b11b481e3d39
    fips: false
    config:
      ignition:
        version: 3.2.0
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: rendered-master-f0c373730125083d7f58e7551edf5730
    annotations:
      machineconfiguration.openshift.io/generated-by-controller-version: df36a022d3b1429885d73a7060bb18d15f7bb6f9
      machineconfiguration.openshift.io/release-image-version: 4.18.3
  spec:
    osImageURL: registry.example.com/ocp/release@sha256:0c4321d09d2cb7e839999f01809d6473c36f2b2c5b120ad1b9b450b7926e9edb
    fips: false
    config:
      ignition:
        version: 3.2.0
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: 00-master
    annotations:
      machineconfiguration.openshift.io/generated-by-controller-version: df36a022d3b1429885d73a7060bb18d15f7bb6f9
  spec:
    osImageURL: registry.example.com/ocp/release@sha256:0c4321d09d2cb7e839999f01809d6473c36f2b2c5b120ad1b9b450b7926e9edb
    fips: false
    config:
      ignition:
        version: 3.2.0
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: rendered-worker-ee76dd6dc6e9086e4566eb35d833a5b6
    annotations:
      machineconfiguration.openshift.io/generated-by-controller-version: 491b941610041b308fca8e3aa0dc9cad1ea8a656
      machineconfiguration.openshift.io/release-image-version: 4.17.9
  spec:
    osImageURL: registry.example.com/ocp/release@sha256:4a21eca96889edeb6b4c2f77dfd5f742d62121ae5e1a2a445469b11b481e3d39
    fips: false
    config:
      ignition:
        version: 3.2.0
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
    annotations:
      machineconfiguration.openshift.io/generated-by-controller-version: df36a022d3b1429885d73a7060bb18d15f7bb6f9
      machineconfiguration.openshift.io/release-image-version: 4.18.3
  spec:
    osImageURL: registry.example.com/ocp/release@sha256:0c4321d09d2cb7e839999f01809d6473c36f2b2c5b120ad1b9b450b7926e9edb
    fips: false
    config:
      ignition:
        version: 3.2.0
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfig
  metadata:
    name: 00-worker
    annotations:
      machineconfiguration.openshift.io/generated-by-controller-version: df36a022d3b1429885d73a7060bb18d15f7bb6f9
  spec:
    osImageURL: registry.example.com/ocp/release@sha256:0c4321d09d2cb7e839999f01809d6473c36f2b2c5b120ad1b9b450b7926e9edb
    fips: false
    config:
      ignition:
        version: 3.2.0
- apiVersion: v1
  kind: Node
  metadata:
    name: master-0
    labels:
      kubernetes.io/hostname: master-0
      kubernetes.io/os: linux
      node.openshift.io/os_id: rhcos
      node-role.kubernetes.io/master: ''
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-master-f0c373730125083d7f58e7551edf5730
      machineconfiguration.openshift.io/desiredConfig: rendered-master-f0c373730125083d7f58e7551edf5730
      machineconfiguration.openshift.io/state: Done
      machineconfiguration.openshift.io/reason: ''
  spec: {}
  status:
    nodeInfo:
      osImage: Red Hat Enterprise Linux CoreOS 418.94.202502100215-0
      operatingSystem: linux
      architecture: amd64
      kubeletVersion: v1.31.6+c383847f6
      containerRuntimeVersion: cri-o://1.31.4-9.rhaos4.git983e00f.el8
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: v1
  kind: Node
  metadata:
    name: master-1
    labels:
      kubernetes.io/hostname: master-1
      kubernetes.io/os: linux
      node.openshift.io/os_id: rhcos
      node-role.kubernetes.io/master: ''
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-master-f0c373730125083d7f58e7551edf5730
      machineconfiguration.openshift.io/desiredConfig: rendered-master-f0c373730125083d7f58e7551edf5730
      machineconfiguration.openshift.io/state: Done
      machineconfiguration.openshift.io/reason: ''
  spec: {}
  status:
    nodeInfo:
      osImage: Red Hat Enterprise Linux CoreOS 418.94.202502100215-0
      operatingSystem: linux
      architecture: amd64
      kubeletVersion: v1.31.6+c383847f6
      containerRuntimeVersion: cri-o://1.31.4-9.rhaos4.git983e00f.el8
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: v1
  kind: Node
  metadata:
    name: master-2
    labels:
      kubernetes.io/hostname: master-2
      kubernetes.io/os: linux
      node.openshift.io/os_id: rhcos
      node-role.kubernetes.io/master: ''
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-master-f0c373730125083d7f58e7551edf5730
      machineconfiguration.openshift.io/desiredConfig: rendered-master-f0c373730125083d7f58e7551edf5730
      machineconfiguration.openshift.io/state: Done
      machineconfiguration.openshift.io/reason: ''
  spec: {}
  status:
    nodeInfo:
      osImage: Red Hat Enterprise Linux CoreOS 418.94.202502100215-0
      operatingSystem: linux
      architecture: amd64
      kubeletVersion: v1.31.6+c383847f6
      containerRuntimeVersion: cri-o://1.31.4-9.rhaos4.git983e00f.el8
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: v1
  kind: Node
  metadata:
    name: coreos-0
    labels:
      kubernetes.io/hostname: coreos-0
      kubernetes.io/os: linux
      node.openshift.io/os_id: rhcos
      node-role.kubernetes.io/worker: ''
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      machineconfiguration.openshift.io/desiredConfig: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      machineconfiguration.openshift.io/state: Done
      machineconfiguration.openshift.io/reason: ''
  spec: {}
  status:
    nodeInfo:
      osImage: Red Hat Enterprise Linux CoreOS 418.94.202502100215-0
      operatingSystem: linux
      architecture: amd64
      kubeletVersion: v1.31.6+c383847f6
      containerRuntimeVersion: cri-o://1.31.4-9.rhaos4.git983e00f.el8
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: v1
  kind: Node
  metadata:
    name: rhel-0
    labels:
      kubernetes.io/hostname: rhel-0
      kubernetes.io/os: linux
      node.openshift.io/os_id: rhel
      node-role.kubernetes.io/worker: ''
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      machineconfiguration.openshift.io/desiredConfig: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      machineconfiguration.openshift.io/state: Done
      machineconfiguration.openshift.io/reason: ''
      rhel-upgrade/armed: '{"version":2,"to":"4.18","patch":3,"at":{"boot":"first","config":"rendered-worker-before","osImage":"","kubelet":"v1.31.4+c383847f6","runtime":"cri-o://1.31.4-9.rhaos4.git983e00f.el8"}}'
  spec: {}
  status:
    nodeInfo:
      osImage: Red Hat Enterprise Linux 8.10 (Ootpa)
      operatingSystem: linux
      architecture: amd64
      kubeletVersion: v1.31.4+c383847f6
      containerRuntimeVersion: cri-o://1.31.4-9.rhaos4.git983e00f.el8
      bootID: first
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: v1
  kind: Node
  metadata:
    name: rhel-1
    labels:
      kubernetes.io/hostname: rhel-1
      kubernetes.io/os: linux
      node.openshift.io/os_id: rhel
      node-role.kubernetes.io/worker: ''
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      machineconfiguration.openshift.io/desiredConfig: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      machineconfiguration.openshift.io/state: Done
      machineconfiguration.openshift.io/reason: ''
      rhel-upgrade/armed: '{"version":2,"to":"4.18","patch":3,"problem":"the staged file is missing or damaged"}'
  spec: {}
  status:
    nodeInfo:
      osImage: Red Hat Enterprise Linux 8.10 (Ootpa)
      operatingSystem: linux
      architecture: amd64
      kubeletVersion: v1.31.4+c383847f6
      containerRuntimeVersion: cri-o://1.31.4-9.rhaos4.git983e00f.el8
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
- apiVersion: v1
  kind: Node
  metadata:
    name: rhel-2
    labels:
      kubernetes.io/hostname: rhel-2
      kubernetes.io/os: linux
      node.openshift.io/os_id: rhel
      node-role.kubernetes.io/worker: ''
    annotations:
      machineconfiguration.openshift.io/currentConfig: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      machineconfiguration.openshift.io/desiredConfig: rendered-worker-a9793127f3f1c6e081ecae7184aa22d0
      machineconfiguration.openshift.io/state: Done
      machineconfiguration.openshift.io/reason: ''
      rhel-upgrade/armed: '{"version":2,"to":"4.18","patch":3,"at":{"boot":"first","config":"rendered-worker-before","osImage":"","kubelet":"v1.31.4+c383847f6","runtime":"cri-o://1.31.4-9.rhaos4.git983e00f.el8"}}'
  spec: {}
  status:
    nodeInfo:
      osImage: Red Hat Enterprise Linux 8.10 (Ootpa)
      operatingSystem: linux
      architecture: amd64
      kubeletVersion: v1.31.4+c383847f6
      containerRuntimeVersion: cri-o://1.31.4-9.rhaos4.git983e00f.el8
      bootID: second
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2025-03-01T10:00:00Z'
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2025-03-01T10:00:00Z'
