"""The scheduler's filters: pkg/scheduler/framework/plugins in Kubernetes."""
