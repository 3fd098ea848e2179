{{- if and (include "scalewhy.runsRedis" .) .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "scalewhy.metadata" (list . "redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "scalewhy.selector" (list . "redis") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        {{- range include "scalewhy.pools" . | fromJsonArray }}
        - podSelector:
            matchLabels:
              {{- include "scalewhy.selector" (list $ .component) | nindent 14 }}
        {{- end }}
      ports: [{port: 6379}]
{{- end }}
