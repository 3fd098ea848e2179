{{- define "scalewhy.policy.pods" }}
{{- $safe := "cluster-autoscaler.kubernetes.io/safe-to-evict" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], resources: [pods], operations: [UPDATE]}
validations:
{{ include "scalewhy.keepIdentity" . }}
{{ include "scalewhy.allow" (list "metadata.labels") }}
{{ include "scalewhy.allow" (list "metadata.annotations" "controller.kubernetes.io/pod-deletion-cost" "scalewhy/deletion-cost" $safe (print $safe "-local-volumes") "karpenter.sh/do-not-disrupt") }}
{{ include "scalewhy.allow" (list "spec") }}
{{- end }}

{{- define "scalewhy.policy.pod-deletions" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], resources: [pods], operations: [DELETE]}
validations:
  - expression: oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed']
    message: scalewhy may delete only a pod that has finished
{{- end }}

{{- if .Values.writes.pod }}
{{- include "scalewhy.confine" (list . "pods") }}
{{- include "scalewhy.confine" (list . "pod-deletions") }}
{{- end }}
