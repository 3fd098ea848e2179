{{- if include "scalewhy.runsBot" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "scalewhy.metadata" (list . "bot") | nindent 2 }}
spec:
  selector:
    {{- include "scalewhy.selector" (list . "bot") | nindent 4 }}
  ports:
    - {name: http, port: 3000, targetPort: http}
{{- end }}
