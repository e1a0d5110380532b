{{- /* Not in crds/, from where Helm would never upgrade them. */}}
{{- range $value, $file := dict "podGroup" "files/podgroup-crd.yaml" "gangQueue" "files/gangqueue-crd.yaml" }}
{{- if get $.Values.crds $value }}
{{- $crd := $.Files.Get $file | fromYaml }}
{{- $present := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $marks := dig "metadata" "annotations" dict $present }}
{{- $isOurs := and (eq (get $marks "meta.helm.sh/release-name") $.Release.Name) (eq (get $marks "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- if or (not $present) $isOurs }}
{{- /* Deleting a CRD deletes every object of its kind. */}}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
