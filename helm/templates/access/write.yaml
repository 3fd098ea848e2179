{{- define "scalewhy.rules.write" }}
{{- with .Values.writes }}
{{- if .hpa }}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [patch]}
{{- end }}
{{- if .keda }}
- {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [patch]}
{{- end }}
{{- if .workload }}
- {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [get, patch]}
- {apiGroups: [argoproj.io], resources: [rollouts/scale], verbs: [get, patch]}
{{- end }}
{{- if or .workload .evictionMarks }}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [patch]}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [patch]}
{{- end }}
{{- if .pdb }}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [patch, create, delete]}
{{- end }}
{{- if .pod }}
- {apiGroups: [""], resources: [pods], verbs: [patch, delete]}
{{- end }}
{{- if .node }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
{{- if or .hpa .keda .workload .evictionMarks .pod .pdb .node .nodepool }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}
{{- end }}
{{- end }}

{{- define "scalewhy.rules.write-nodes" }}
{{- if .Values.writes.node }}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
{{- end }}
{{- if .Values.writes.nodepool }}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [patch]}
{{- end }}
{{- end }}

{{- define "scalewhy.rules.write-node-events" }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- define "scalewhy.rules.write-autoscaler" }}
- {apiGroups: [apps], resources: [deployments], resourceNames: [{{ quote .Values.autoscaler.deployment }}], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- include "scalewhy.grant" (list . "write" .Values.writes.namespaces) }}
{{- include "scalewhy.grant" (list . "write-nodes" list) }}
{{- if and (or .Values.writes.node .Values.writes.nodepool) .Values.writes.namespaces }}
{{- /* A node's Events live in the default namespace. */}}
{{- include "scalewhy.grant" (list . "write-node-events" (list "default")) }}
{{- end }}
{{- if .Values.writes.autoscaler }}
{{- include "scalewhy.grant" (list . "write-autoscaler" (list .Values.autoscaler.namespace)) }}
{{- end }}
