{{- with .Values.ingress }}
{{- if .enabled }}
{{- $host := required "An Ingress needs a host. Set ingress.host." .host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "kafspan.metadata" (list $ .) }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "kafspan.fullname" $ }}
                port:
                  name: http
{{- end }}
{{- end }}
