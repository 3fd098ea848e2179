# docs/helm.md describes each value.

image:
  repository: ""  # required: build the Dockerfile and push it to your registry
  tag: ""  # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

slack:
  # Keys: SLACK_BOT_TOKEN, and SLACK_APP_TOKEN (socket) or SLACK_SIGNING_SECRET (http).
  existingSecret: scalewhy-slack
  mode: socket

# The settings file.
settings: {}

# A family is the part of a fix kind before the dot.
writes:
  hpa: false
  keda: false
  workload: false
  evictionMarks: false  # in a workload's pod template
  pod: false
  pdb: false
  nodepool: false
  node: false
  autoscaler: false  # the flags of the one Deployment named below
  asg: false  # also needs iam/write.json
  namespaces: []  # empty: all

# Cluster Autoscaler. With an empty namespace, its status and log aren't read.
autoscaler:
  namespace: kube-system
  deployment: cluster-autoscaler

redis:
  url: ""  # your own, without its password; empty runs one
  existingSecret: ""  # key: password
  caSecret: ""  # key: ca.crt
  image: redis:8.2
  storage: 1Gi
  storageClass: ""
  resources:
    requests: {cpu: 25m, memory: 128Mi}
    limits: {memory: 512Mi}

serviceAccount:
  create: true  # false: use the existing one that `name` gives
  name: ""  # default: the release's
  annotations: {}

# For further clusters. Key: config.
kubeconfig:
  existingSecret: ""

# Set one in a further cluster, to install only the roles and the admission policy.
accessOnly:
  user: ""
  group: ""

replicas: 2
resources:
  requests: {cpu: 100m, memory: 512Mi}
  limits: {memory: 2Gi}
# Pods of their own for some clusters' work, such as {name: eu, clusters: [prod-eu], replicas: 1, resources: {}}.
workers: []
env: []
podAnnotations: {}
podLabels: {}
extraVolumes: []
extraVolumeMounts: []
affinity: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []

ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: false
  from: []  # the peers that may reach the bot's port, such as Prometheus and the ingress controller

serviceMonitor:
  enabled: false
  labels: {}
