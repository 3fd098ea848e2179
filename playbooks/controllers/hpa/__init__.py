"""The HPA controller: pkg/controller/podautoscaler in Kubernetes."""
