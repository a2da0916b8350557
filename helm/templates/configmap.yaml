apiVersion: v1
kind: ConfigMap
{{ include "kafspan.metadata" (list . dict) }}
data:
  kafspan.toml: |
    {{- include "kafspan.config" . | nindent 4 }}
