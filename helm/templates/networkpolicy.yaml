{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "kafspan.metadata" (list $ dict) }}
spec:
  podSelector:
    matchLabels:
      {{- include "kafspan.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports:
        - port: http
      from:
        - podSelector:
            matchLabels:
              {{- include "kafspan.selector" (dict "Release" $.Release "component" "smoke") | nindent 14 }}
        {{- with .from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- with .egress }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
