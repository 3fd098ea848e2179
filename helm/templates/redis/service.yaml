{{- if include "scalewhy.runsRedis" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "scalewhy.metadata" (list . "redis") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "scalewhy.selector" (list . "redis") | nindent 4 }}
  ports:
    - {name: redis, port: 6379}
{{- end }}
