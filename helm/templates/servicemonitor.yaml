{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "kafspan.metadata" (list $ .) }}
spec:
  selector:
    matchLabels:
      {{- include "kafspan.selector" $ | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .interval }}
      scrapeTimeout: {{ .scrapeTimeout }}
      {{- if $.Values.callers }}
      {{- $name := required "Prometheus needs a token. Set serviceMonitor.caller to a caller that may `lag`." .caller }}
      {{- $caller := include "kafspan.tokenCaller" (list $.Values.callers "serviceMonitor.caller" $name) | fromYaml }}
      {{- if not (has "lag" $caller.may) }}
      {{- fail (printf "/metrics needs the right `lag`. Add it to the caller %q." .caller) }}
      {{- end }}
      authorization:
        credentials:
          {{- include "kafspan.secretKey" $caller.token | nindent 10 }}
      {{- end }}
{{- end }}
{{- end }}
