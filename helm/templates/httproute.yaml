{{- with .Values.httpRoute }}
{{- if .enabled }}
{{- if not .parentRefs }}{{ fail "An HTTPRoute needs a Gateway. Set httpRoute.parentRefs." }}{{ end }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
{{ include "kafspan.metadata" (list $ dict) }}
spec:
  parentRefs:
    {{- toYaml .parentRefs | nindent 4 }}
  {{- with .hostnames }}
  hostnames:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    - backendRefs:
        - name: {{ include "kafspan.fullname" $ }}
          port: {{ $.Values.service.port }}
      timeouts:
        request: {{ .timeout }}
{{- end }}
{{- end }}
