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
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [patch]}
- {apiGroups: [argoproj.io], resources: [rollouts/scale], verbs: [get, patch]}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [patch]}
{{- end }}
{{- if .pod }}
- {apiGroups: [""], resources: [pods], verbs: [patch, delete]}
{{- end }}
{{- if .node }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
{{- if or .hpa .keda .workload .pod .node }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}
{{- end }}
{{- end }}

{{- define "scalewhy.rules.write-nodes" }}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
{{- end }}

{{- define "scalewhy.rules.write-node-events" }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- define "scalewhy.rules.write-autoscaler" }}
- {apiGroups: [apps], resources: [deployments], resourceNames: [{{ quote .Values.autoscaler.deployment }}], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- include "scalewhy.grant" (list . "write" .Values.writes.namespaces) }}
{{- if .Values.writes.node }}
{{- include "scalewhy.grant" (list . "write-nodes" list) }}
{{- end }}
{{- if and .Values.writes.node .Values.writes.namespaces }}
{{- /* A node's Events live in the default namespace. */}}
{{- include "scalewhy.grant" (list . "write-node-events" (list "default")) }}
{{- end }}
{{- if .Values.writes.autoscaler }}
{{- include "scalewhy.grant" (list . "write-autoscaler" (list .Values.autoscaler.namespace)) }}
{{- end }}
