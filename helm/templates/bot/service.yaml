{{- if include "scalewhy.runsBot" . }}
{{- range $pool := include "scalewhy.pools" . | fromJsonArray }}
{{- with $ }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "scalewhy.metadata" (list . $pool.component) | nindent 2 }}
spec:
  selector:
    {{- include "scalewhy.selector" (list . $pool.component) | nindent 4 }}
  ports:
    - {name: http, port: 3000, targetPort: http}
{{- end }}
{{- end }}
{{- end }}
