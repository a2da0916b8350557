{{- if .Values.smoke.enabled }}
{{- $name := include "kafspan.fullname" . }}
{{- $scope := dict "Release" .Release "Chart" .Chart "Values" .Values "component" "smoke" }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" }}
apiVersion: v1
kind: Pod
{{ include "kafspan.metadata" (list $scope (dict "name" (print $name "-smoke") "annotations" $hook)) }}
spec:
  {{- include "kafspan.pod" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: smoke
      {{- include "kafspan.container" . | nindent 6 }}
      args:
        - smoke
        - --url=http://{{ $name }}:{{ .Values.service.port }}
        {{- range $flag, $value := omit .Values.smoke "enabled" "caller" }}
        {{- if $value }}
        - {{ printf "--%s=%s" $flag $value | quote }}
        {{- end }}
        {{- end }}
      {{- with .Values.callers }}
      {{- $caller := include "kafspan.tokenCaller" (list . "smoke.caller" $.Values.smoke.caller) | fromYaml }}
      env:
        - name: KAFSPAN_TOKEN
          valueFrom:
            secretKeyRef:
              {{- include "kafspan.secretKey" $caller.token | nindent 14 }}
      {{- end }}
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {memory: 64Mi}
{{- end }}
