{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "kafspan.metadata" (list . .Values.serviceAccount) }}
automountServiceAccountToken: false
{{- end }}
