{{- if and (include "scalewhy.runsBot" .) .Values.networkPolicy.enabled }}
{{- range $pool := include "scalewhy.pools" . | fromJsonArray }}
{{- with $ }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "scalewhy.metadata" (list . $pool.component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "scalewhy.selector" (list . $pool.component) | nindent 6 }}
  # Slack and AWS have no fixed addresses, so egress stays open.
  policyTypes: [Ingress]
  {{- with .Values.networkPolicy.from }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 3000}]
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
