{{- define "scalewhy.policy.events" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [events], operations: [CREATE]}
validations:
  - expression: object.?reason.orValue('') == 'ApprovedFix' && object.?source.?component.orValue('') == 'scalewhy'
    message: scalewhy may post only its own ApprovedFix Events
{{- end }}

{{- with .Values.writes }}
{{- if or .hpa .keda .workload .evictionMarks .pod .pdb .node .nodepool .autoscaler }}{{ include "scalewhy.confine" (list $ "events") }}{{ end }}
{{- end }}
