# It is given folders and not the changed files, since an HPA is judged together with its workload.
- id: scalewhy-lint
  name: scalewhy lint
  description: Finds what would keep Kubernetes manifests from shrinking.
  entry: scalewhy lint
  args: [.]
  language: python
  files: \.(ya?ml|json)$
  pass_filenames: false
