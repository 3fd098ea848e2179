{{- define "scalewhy.policy.node-pools" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [karpenter.sh], apiVersions: ["*"], resources: [nodepools], operations: [UPDATE]}
validations:
{{ include "scalewhy.keepIdentity" . }}
{{ include "scalewhy.allow" (list "metadata.labels") }}
{{ include "scalewhy.allow" (list "metadata.annotations") }}
{{ include "scalewhy.allow" (list "spec" "disruption") }}
{{ include "scalewhy.allow" (list "spec.disruption" "consolidationPolicy" "consolidateAfter" "budgets") }}
{{- end }}

{{- if .Values.writes.nodepool }}{{ include "scalewhy.confine" (list . "node-pools") }}{{ end }}
