{{- if and (include "scalewhy.runsBot" .) .Values.ingress.enabled }}
{{- $host := required "ingress.host is required with ingress.enabled" .Values.ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "scalewhy.metadata" (list . "bot") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          # The probes and the metrics share the port, and stay inside.
          - path: /slack/events
            pathType: Exact
            backend: {service: {name: {{ include "scalewhy.name" . }}, port: {name: http}}}
{{- end }}
