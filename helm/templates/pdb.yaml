{{- if and .Values.podDisruptionBudget.enabled (gt (include "kafspan.mostReplicas" . | int) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "kafspan.metadata" (list . dict) }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  # A pod that never reached Kafka must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "kafspan.selector" . | nindent 6 }}
{{- end }}
