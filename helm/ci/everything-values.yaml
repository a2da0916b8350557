image:
  repository: registry.example.com/kafspan
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullSecrets: [registry]

clusters:
  main:
    brokers: kafka:9092
    kafka:
      security.protocol: SASL_PLAINTEXT
      sasl.mechanism: PLAIN
      sasl.username: ${file:/etc/kafspan/secrets/kafka-user/username}
      sasl.password: ${env:KAFKA_PASSWORD}
      socket.receive.buffer.bytes: 1000000
      socket.keepalive.enable: true

callers:
  - name: developers
    claims: {groups: developers}
    may: [lag]
  - name: on-call
    token: {secret: kafspan-tokens, key: on-call}
    may: [lag, read, reset]
    topics: ["orders*"]
    groups: [billing]
  - name: prometheus
    token: {secret: kafspan-tokens, key: prometheus}
    may: [lag]

writes: true
stateTopic: _kafspan_jobs
secretEnv:
  KAFKA_PASSWORD: {secret: kafka-user, key: password}
secretFiles: [kafka-user]
schemas:
  - {topics: ["payments*"], value: /etc/kafspan/schemas/shop/payment.proto}
schemaFiles: [shop]
keyFile: {secret: kafspan-key, key: key}
maxReads: 4
maxFollows: 8
settings:
  allow_origin: [https://grafana.example.com]
  metrics_max_probes: 1000000
  oidc_issuer: https://login.example.com
  oidc_audience: [kafspan]
shutdown:
  delaySeconds: 1
  drainSeconds: 60

autoscaling:
  enabled: true
resources:
  limits:
    cpu: 2
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - {key: dedicated, operator: Equal, value: kafka, effect: NoSchedule}
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        preference:
          matchExpressions:
            - {key: pool, operator: In, values: [kafka]}
podAnnotations:
  example.com/team: platform
podLabels:
  team: platform
serviceAccount:
  annotations:
    example.com/identity: kafspan
service:
  port: 80

ingress:
  enabled: true
  className: nginx
  host: kafspan.example.com
  tlsSecret: kafspan-tls
httpRoute:
  enabled: true
  parentRefs:
    - {name: internal, namespace: gateways}
  hostnames: [kafspan.example.com]
networkPolicy:
  enabled: true
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  egress:
    - ports:
        - port: 9092

serviceMonitor:
  enabled: true
  caller: prometheus
  labels:
    release: prometheus
alerts:
  enabled: true
  labels:
    release: prometheus
grafanaDashboard:
  enabled: true

smoke:
  topic: orders
  group: billing
