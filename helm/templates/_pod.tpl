{{/* What the server's pods and the test's have in common. It meets the `restricted` Pod Security Standard. */}}

{{- define "kafspan.pod" -}}
{{- $account := .Values.serviceAccount -}}
serviceAccountName: {{ $account.name | default (ternary (include "kafspan.fullname" .) "default" $account.create) }}
automountServiceAccountToken: false
# Settings are KAFSPAN_… variables, and a Service named kafspan would add some.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
  {{- range $name, $id := .Values.runAs }}
  {{ $name }}: {{ int64 $id }}
  {{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $name, $value := pick .Values "nodeSelector" "tolerations" "priorityClassName" }}
{{- if $value }}
{{ dict $name $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "kafspan.container" -}}
{{- with .Values.image -}}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}
