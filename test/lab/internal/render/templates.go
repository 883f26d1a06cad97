package render

const crioConf = `[crio.runtime]
default_runtime = %q

[crio.image]
global_auth_file = "/var/lib/kubelet/config.json"
pause_image = %q
pause_image_auth_file = "/var/lib/kubelet/config.json"
pause_command = "/usr/bin/pod"
`

const kubeletConf = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509:
    clientCAFile: /etc/kubernetes/kubelet-ca.crt
tlsCertFile: /etc/kubernetes/kubelet.pem
tlsPrivateKeyFile: /etc/kubernetes/kubelet.pem
containerRuntimeEndpoint: unix:///run/crio/cri.sock
staticPodPath: /etc/kubernetes/manifests
cgroupDriver: cgroupfs
protectKernelDefaults: true
oomScoreAdj: 0
failSwapOn: false
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 1Mi
  nodefs.available: 1Mi
nodeLeaseDurationSeconds: 12
nodeStatusUpdateFrequency: 1s
nodeStatusReportFrequency: 5m
`

const kubeletUnit = `[Unit]
Description=Kubernetes Kubelet
Requires=crio.service
After=crio.service

[Service]
Type=notify
EnvironmentFile=/etc/os-release
EnvironmentFile=/etc/kubernetes/kubelet-env
ExecStart=/usr/bin/kubelet \
  --config=/etc/kubernetes/kubelet.conf \
  --kubeconfig=/var/lib/kubelet/kubeconfig \
  --node-labels=node.openshift.io/os_id=${ID} \
  --node-ip=${KUBELET_NODE_IP} \
  --pod-infra-container-image=%s
Restart=always
RestartSec=10

[Install]
WantedBy=multi-user.target
`

const oneShotUnit = `[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=-%s

[Install]
WantedBy=multi-user.target
`
