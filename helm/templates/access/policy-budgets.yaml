{{- define "scalewhy.policy.budgets" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [policy], apiVersions: ["*"], resources: [poddisruptionbudgets], operations: [UPDATE]}
validations:
{{ include "scalewhy.keepIdentity" . }}
{{ include "scalewhy.allow" (list "metadata.labels") }}
{{ include "scalewhy.allow" (list "metadata.annotations") }}
{{ include "scalewhy.allow" (list "spec" "minAvailable" "maxUnavailable") }}
{{- end }}

{{- define "scalewhy.policy.own-budgets" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [policy], apiVersions: ["*"], resources: [poddisruptionbudgets], operations: [CREATE, DELETE]}
variables:
  - {name: budget, expression: "dyn(request.operation == 'CREATE' ? object : oldObject)"}
validations:
  - expression: >-
      request.namespace == 'kube-system' &&
      variables.budget.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'scalewhy'
    message: scalewhy may create and delete only budgets of its own, in kube-system
{{- end }}

{{- if .Values.writes.pdb }}
{{- include "scalewhy.confine" (list . "budgets") }}
{{- include "scalewhy.confine" (list . "own-budgets") }}
{{- end }}
