{{- define "scalewhy.rules.read" }}
- {apiGroups: [""], resources: [events, namespaces, persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [csinodes, storageclasses], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods, nodes, replicationcontrollers], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [deployments, statefulsets, replicasets], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
- {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get, list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list]}
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
# These APIs' resources are the names of metrics.
- {apiGroups: [custom.metrics.k8s.io], resources: ["*"], verbs: [get]}
- {apiGroups: [external.metrics.k8s.io], resources: ["*"], verbs: [list]}
{{- if .Values.settings.repositories }}
- {apiGroups: [argoproj.io], resources: [applications], verbs: [list]}
- {apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [get]}
- {apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [get]}
- {apiGroups: [source.toolkit.fluxcd.io], resources: [gitrepositories], verbs: [get]}
{{- end }}
{{- end }}

{{- define "scalewhy.rules.read-autoscaler" }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
{{- end }}

{{- include "scalewhy.grant" (list . "read" list) }}
{{- with .Values.autoscaler.namespace }}
{{- include "scalewhy.grant" (list $ "read-autoscaler" (list .)) }}
{{- end }}
