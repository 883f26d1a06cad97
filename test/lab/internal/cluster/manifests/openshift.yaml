# What OpenShift's operators have written once an update reaches the Machine Config Operator. The pools are still on the old release.
{{- define "healthy"}}
  conditions:
  - {type: Available, status: "True", lastTransitionTime: "{{.Now}}"}
  - {type: Progressing, status: "False", lastTransitionTime: "{{.Now}}"}
  - {type: Degraded, status: "False", lastTransitionTime: "{{.Now}}"}
{{- end}}
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
spec: {clusterID: 00000000-0000-4000-8000-000000000000}
status:
  availableUpdates: []
  observedGeneration: 1
  versionHash: lab
  desired: {version: {{.New.Version}}, image: "registry.lab.test/ocp/release:{{.New.Version}}"}
  history:
  - {state: Completed, version: {{.New.Version}}, image: "registry.lab.test/ocp/release:{{.New.Version}}", verified: true,
     startedTime: "{{.Now}}", completionTime: "{{.Now}}"}
  - {state: Completed, version: {{.Old.Version}}, image: "registry.lab.test/ocp/release:{{.Old.Version}}", verified: true,
     startedTime: "2025-01-01T10:00:00Z", completionTime: "2025-01-01T11:00:00Z"}
{{- template "healthy" .}}
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: machine-config}
spec: {}
status:
  versions:
  - {name: operator, version: {{.New.Version}}}
{{- template "healthy" .}}
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: kube-apiserver}
spec: {}
status:
  versions:
  - {name: operator, version: {{.New.Version}}}
  - {name: kube-apiserver, version: {{.New.Kubernetes}}}
{{- template "healthy" .}}
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: network}
spec: {}
status:
  versions:
  - {name: operator, version: {{.New.Version}}}
{{- template "healthy" .}}
---
apiVersion: config.openshift.io/v1
kind: Proxy
metadata: {name: cluster}
spec:
  httpProxy: "{{.ProxyURL}}"
  httpsProxy: "{{.ProxyURL}}"
  trustedCA: {name: user-ca-bundle}
status:
  httpProxy: "{{.ProxyURL}}"
  httpsProxy: "{{.ProxyURL}}"
  noProxy: "{{.NoProxy}}"
---
apiVersion: v1
kind: Namespace
metadata: {name: openshift-config}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: user-ca-bundle, namespace: openshift-config}
data:
  ca-bundle.crt: {{printf "%q" .Values.UserCA}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: machine-config-osimageurl, namespace: openshift-machine-config-operator}
data:
  releaseVersion: {{.New.Version}}
  osImageURL: ""
  baseOSContainerImage: {{.New.OSImage}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: machine-config-operator-images, namespace: openshift-machine-config-operator}
data:
  images.json: |
    {"releaseVersion": "{{.New.Version}}", "machineConfigOperator": "{{.Values.Images.Daemon}}",
     "infraImage": "{{.Values.Images.Pause}}", "baremetalRuntimeCfgImage": "{{.Values.Images.Unit}}"}
---
apiVersion: config.openshift.io/v1
kind: FeatureGate
metadata: {name: cluster}
spec: {}
status:
  featureGates:
  # Those that the operator's programs ask about, as a default cluster has them. They panic at one that is not listed.
  - version: {{.New.Version}}
    enabled: [{name: NodeDisruptionPolicy}, {name: ManagedBootImages}, {name: ManagedBootImagesAWS}]
    disabled: [{name: MachineConfigNodes}, {name: OnClusterBuild}, {name: PinnedImages}, {name: SigstoreImageVerification}]
---
apiVersion: config.openshift.io/v1
kind: Scheduler
metadata: {name: cluster}
spec: {}
---
apiVersion: operator.openshift.io/v1
kind: MachineConfiguration
metadata: {name: cluster}
spec: {managementState: Managed}
status:
  observedGeneration: 1
  # A change to any other file, or to a unit, takes a drain and a reboot.
  nodeDisruptionPolicyStatus:
    clusterPolicies:
      files:
      - {path: /var/lib/kubelet/config.json, actions: [{type: None}]}
      - {path: /etc/containers/policy.json, actions: [{type: Reload, reload: {serviceName: crio.service}}]}
{{- range .Values.Pools}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  name: {{.Name}}
  labels:
    pools.operator.machineconfiguration.openshift.io/{{.Name}}: ""
    {{- if eq .Name "master"}}
    operator.machineconfiguration.openshift.io/required-for-upgrade: ""
    {{- end}}
spec:
  machineConfigSelector: {matchLabels: {machineconfiguration.openshift.io/role: {{.Name}}}}
  nodeSelector: {matchLabels: {node-role.kubernetes.io/{{.Name}}: ""}}
  configuration:
    name: {{.Config}}
    source: [{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, name: 00-{{.Name}}}]
status:
  configuration:
    name: {{.Config}}
    source: [{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, name: 00-{{.Name}}}]
{{- end}}
