{{- define "kafspan.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-kafspan" .Release.Name) (contains "kafspan" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 57 | trimSuffix "-" -}}
{{- end }}

{{/* The test's pod has another component, so that the Service never sends a request to it. */}}
{{- define "kafspan.selector" -}}
app.kubernetes.io/name: kafspan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: {{ .component | default "server" }}
{{- end }}

{{- define "kafspan.labels" -}}
{{ include "kafspan.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes the root, then the resource's section of the values, for its labels and annotations. */}}
{{- define "kafspan.metadata" -}}
{{- $root := first . -}}
{{- $own := last . -}}
metadata:
  name: {{ $own.name | default (include "kafspan.fullname" $root) }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- merge (include "kafspan.labels" $root | fromYaml) ($own.labels | default dict) | toYaml | nindent 4 }}
  {{- with $own.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "kafspan.mostReplicas" -}}
{{ ternary .Values.autoscaling.maxReplicas .Values.replicas .Values.autoscaling.enabled | int }}
{{- end }}

{{/* Takes the callers, the path of a value, and the name in it. Gives that caller as YAML; for no name, the first. */}}
{{- define "kafspan.tokenCaller" -}}
{{- $name := last . -}}
{{- $found := dict -}}
{{- range first . | reverse }}{{ if and .token (or (not $name) (eq .name $name)) }}{{ $found = . }}{{ end }}{{ end -}}
{{- if not $found }}{{ fail (printf "%s is %q, and no such caller has a token. Name one of `callers` that has." (index . 1) $name) }}{{ end -}}
{{ toYaml $found }}
{{- end }}

{{- define "kafspan.secretKey" -}}
name: {{ .secret | quote }}
key: {{ .key | quote }}
{{- end }}
