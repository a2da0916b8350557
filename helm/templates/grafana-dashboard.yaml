{{- with .Values.grafanaDashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "kafspan.metadata" (list $ (merge (dict "name" (print (include "kafspan.fullname" $) "-grafana")) .)) }}
data:
  kafspan.json: |
    {{- $.Files.Get "files/grafana.json" | nindent 4 }}
{{- end }}
{{- end }}
