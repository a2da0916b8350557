# Two things must be set: `clusters`, and either `callers` or `noAuth`. A key that is not listed here is refused.

image:
  # Where you pushed the image that the Dockerfile builds.
  repository: kafspan
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:…; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Replaces the name of every resource.
fullnameOverride: ""

# Kafka clusters by name. This goes into a ConfigMap, so a password must be a reference: ${env:NAME} to
# `secretEnv`, ${file:PATH} to `secretFiles`, or an enc:… value that `keyFile` opens.
clusters: {}
#  prod:
#    brokers: kafka-1:9093,kafka-2:9093
#    registry: https://registry:8081
#    registry_token: ${env:REGISTRY_TOKEN}   # or registry_username and registry_password; registry_ca
#    kafka_config: /etc/kafspan/secrets/kafka-client/client.properties
#    kafka:
#      security.protocol: SASL_SSL
#      sasl.mechanism: SCRAM-SHA-512
#      sasl.username: kafspan
#      sasl.password: ${env:KAFKA_PASSWORD}
#      ssl.ca.location: /etc/kafspan/secrets/kafka-ca/ca.crt

# Who may call: by a bearer token from an existing Secret, or by the claims of a JWT.
callers: []
#  - name: on-call
#    token: {secret: kafspan-tokens, key: on-call}
#    may: [lag, read, reset]   # of: lag, read, commit, consume, reset
#    topics: ["orders*"]       # both default to all
#    groups: [billing]
#  - name: developers
#    claims: {groups: developers}
#    may: [lag]

# Run with no callers: whoever reaches the Service may read every topic.
noAuth: false

# Allow resets, commits and consuming. Until then they are refused, whatever a caller's rights.
writes: false

# The compacted topic in which the replicas share their jobs and resets. Needed for more than one replica.
stateTopic: ""

# Record all groups' commits and lag in a topic of each cluster, for `committed:TIME` and `/history`. kafspan's account
# needs Read and Write on it, and Create unless it exists.
history:
  enabled: true
  keep: 7d
  topic: _kafspan_history
  every: 10s

# Variables from existing Secrets.
secretEnv: {}
#  KAFKA_PASSWORD: {secret: kafspan-kafka, key: password}

# Existing Secrets to mount, each at /etc/kafspan/secrets/NAME/.
secretFiles: []

# Schemas for topics without a registry, and the existing ConfigMaps with their files, each at /etc/kafspan/schemas/NAME/.
schemas: []
#  - {topics: ["orders*"], value: /etc/kafspan/schemas/shop/order.proto, message: shop.Order}
schemaFiles: []

# The key from `kafspan keygen`, in an existing Secret: {secret: NAME, key: KEY}.
keyFile: {}

# Bounded reads at once, per replica; and followers and group members, counted apart.
maxReads: 16
maxFollows: 64

# The longest wait for Kafka to answer, and for a caller that has stopped reading.
brokerTimeout: 30s
clientTimeout: 5m

# Further keys of kafspan's config file: log_level, allow_origin, allow_host, oidc_… and metrics_….
settings: {}
#  oidc_issuer: https://login.example.com
#  oidc_audience: [kafspan]
#  metrics_exclude_groups: ^console-consumer-

shutdown:
  # How long a stopping pod goes on serving, unready, while routers learn that it is leaving.
  delaySeconds: 5
  # How long its streams then get to finish. The pod's grace period is both, plus 15 s.
  drainSeconds: 20

# Ignored while autoscaling is on.
replicas: 1

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 6
  # Of the CPU request.
  targetCPUPercent: 80

# In MiB. The limit is base + maxReads × perRead + maxFollows × perFollow.
memory:
  base: 128
  perRead: 32
  perFollow: 16

# Merged over the memory request and limit that follow from `memory`.
resources:
  requests:
    cpu: 250m

# Made when there are several replicas.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Replicas are spread over each of these node labels where possible.
spreadOver: [kubernetes.io/hostname, topology.kubernetes.io/zone]

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}

# Who the pods run as. Set each to null on OpenShift, which picks its own.
runAs:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532

serviceAccount:
  # kafspan never calls the Kubernetes API, so no token is mounted.
  create: true
  name: ""
  annotations: {}

service:
  type: ClusterIP
  port: 8080
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # An existing TLS Secret for the host.
  tlsSecret: ""
  # Streams need buffering off and long timeouts. These are ingress-nginx's words for that; add your
  # controller's.
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-http-version: "1.1"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-body-size: 16m

# The Gateway API's alternative to an Ingress.
httpRoute:
  enabled: false
  parentRefs: []
  hostnames: []
  # For a whole request, its stream included. 0s is none.
  timeout: 0s

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may call, beside the chart's own test. Remember the router and Prometheus.
  from: []
  # NetworkPolicy egress rules, for Kafka and the registry. With any given, DNS is allowed too and all else
  # is denied.
  egress: []

# The next two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  # The caller whose token Prometheus uses. Needed if there are callers; it must have `lag`.
  caller: ""
  interval: 30s
  scrapeTimeout: 25s
  labels: {}

alerts:
  enabled: false
  labels: {}
  # A regular expression for the groups to alert on.
  groups: ".+"
  # How old a group's oldest unread record may be.
  maxTimeLagSeconds: 900
  # How many offsets a group may be behind on one topic.
  maxLag: 100000
  # How long a commit may stand still while records wait.
  stalledMinutes: 10
  # How soon retention may remove an unread record.
  minExpiresInSeconds: 21600

# A ConfigMap for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

# `helm test` runs `kafspan smoke`.
smoke:
  # Turn it off if every caller brings a JWT.
  enabled: true
  # The caller whose token it uses. Defaults to the first that has one.
  caller: ""
  # With these it also reads a record and asks for a lag.
  topic: ""
  group: ""
  # The cluster that has them, if there are several.
  cluster: ""
