{{- define "scalewhy.policy.nodes" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], resources: [nodes], operations: [UPDATE]}
variables:
  - name: reserved
    expression: r'^(.*\.)?(kubernetes\.io|k8s\.io|karpenter\.sh|karpenter\.k8s\.aws|(eks|k8s)\.amazonaws\.com|csi\.aws\.com)/'
  - name: forKubelet
    expression: r'^(.*\.)?(kubelet|node)\.kubernetes\.io/'
  - name: marks
    expression: "['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt']"
validations:
{{ include "scalewhy.keepIdentity" . }}
{{ include "scalewhy.allow" (list "spec" "unschedulable") }}
- expression: >-
    {{ include "scalewhy.changesOnly" (list "metadata.labels" "!key.matches(variables.reserved) || key.matches(variables.forKubelet) && !(key in ['node.kubernetes.io/instance-type', 'node.kubernetes.io/exclude-from-external-load-balancers'])") }}
  message: scalewhy may change no label that the platform sets
- expression: >-
    {{ include "scalewhy.changesOnly" (list "metadata.annotations" "key in variables.marks && !(key in object.metadata.?annotations.orValue({}))") }}
  message: scalewhy may only remove the annotations that keep a node
{{- end }}

{{- define "scalewhy.policy.evictions" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], resources: [pods/eviction], operations: [CREATE]}
validations:
  - expression: dyn(object).?deleteOptions.orValue({}).all(key, key in ['preconditions', 'dryRun'])
    message: scalewhy may evict a pod only with its own grace period
{{- end }}

{{- if .Values.writes.node }}
{{- include "scalewhy.confine" (list . "nodes") }}
{{- include "scalewhy.confine" (list . "evictions") }}
{{- end }}
