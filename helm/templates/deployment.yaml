{{- include "kafspan.check" . }}
{{- $secrets := include "kafspan.secrets" . | fromJsonArray }}
apiVersion: apps/v1
kind: Deployment
{{ include "kafspan.metadata" (list . dict) }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "kafspan.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "kafspan.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "kafspan.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "kafspan.pod" . | nindent 6 }}
      # The margin covers a group member's last acknowledgement, and the last writes to the state topic.
      terminationGracePeriodSeconds: {{ add .Values.shutdown.delaySeconds .Values.shutdown.drainSeconds 15 }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.spreadOver }}
      topologySpreadConstraints:
        {{- range . }}
        - topologyKey: {{ quote . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "kafspan.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: kafspan
          {{- include "kafspan.container" . | nindent 10 }}
          args:
            {{- include "kafspan.arguments" . | nindent 12 }}
          {{- with .Values.secretEnv }}
          env:
            {{- range $name, $source := . }}
            - name: {{ quote $name }}
              valueFrom:
                secretKeyRef:
                  {{- include "kafspan.secretKey" $source | nindent 18 }}
            {{- end }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
          # /healthz never depends on Kafka, so an outage of Kafka restarts nothing.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            {{- include "kafspan.resources" . | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/kafspan/config
              readOnly: true
            {{- range $index, $name := $secrets }}
            - name: secret-{{ $index }}
              mountPath: /etc/kafspan/secrets/{{ $name }}
              readOnly: true
            {{- end }}
            {{- range $index, $name := uniq .Values.schemaFiles }}
            - name: schemas-{{ $index }}
              mountPath: /etc/kafspan/schemas/{{ $name }}
              readOnly: true
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "kafspan.fullname" . }}
        {{- range $index, $name := $secrets }}
        - name: secret-{{ $index }}
          secret:
            secretName: {{ quote $name }}
            defaultMode: 288 # 0440
        {{- end }}
        {{- range $index, $name := uniq .Values.schemaFiles }}
        - name: schemas-{{ $index }}
          configMap:
            name: {{ quote $name }}
        {{- end }}
