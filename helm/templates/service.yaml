apiVersion: v1
kind: Service
{{ include "kafspan.metadata" (list . .Values.service) }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "kafspan.selector" . | nindent 4 }}
  ports:
    - name: http
      appProtocol: http
      port: {{ .Values.service.port }}
      targetPort: http
