apiVersion: machineconfiguration.openshift.io/v1
kind: ControllerConfig
metadata:
  name: machine-config-controller
  annotations:
    machineconfiguration.openshift.io/generated-by-version: "{{.Values.ControllerBuild}}"
    machineconfiguration.openshift.io/release-image-version: {{.Values.Release.Version}}
spec:
  kubeAPIServerServingCAData: {{.Values.KubeletCA}}
  baseOSContainerImage: {{.Values.Release.OSImage}}
  releaseImage: "registry.lab.test/ocp/release:{{.Values.Release.Version}}"
  clusterDNSIP: 172.30.0.10
  ipFamilies: IPv4
  images: {}
  cloudProviderConfig: ""
  rootCAData: {{.Values.KubeletCA}}
  additionalTrustBundle: null
  cloudProviderCAData: null
  dns: null
  network: null
  proxy: null
  infra:
    apiVersion: config.openshift.io/v1
    kind: Infrastructure
    spec: {}
    status: {controlPlaneTopology: HighlyAvailable, platformStatus: {type: None}}
status:
  # The render controller waits for this. The lab writes the MachineConfigs that the template controller would.
  observedGeneration: {{.Values.ControllerGeneration}}
  conditions:
  - {type: TemplateControllerCompleted, status: "True", lastTransitionTime: "{{.Now}}"}
