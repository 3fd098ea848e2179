{{- if include "scalewhy.runsBot" . }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "scalewhy.metadata" (list . "bot") | nindent 2 }}
spec:
  maxUnavailable: 1
  # A Slack outage makes every replica unready, and must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "scalewhy.selector" (list . "bot") | nindent 6 }}
{{- end }}
