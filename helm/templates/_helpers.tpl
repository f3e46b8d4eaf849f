{{/* It always has "boltmem" in it, by which the alert BoltmemDown finds the job. */}}
{{- define "boltmem.name" -}}
{{- $short := .Release.Name | trunc 45 | trimSuffix "-" -}}
{{- if contains "boltmem" $short }}{{ $short }}{{ else }}{{ $short }}-boltmem{{ end -}}
{{- end -}}

{{- define "boltmem.selector" -}}
app.kubernetes.io/name: boltmem
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "boltmem.labels" -}}
{{ include "boltmem.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "boltmem.secret" -}}
{{ .Values.existingSecret | default (include "boltmem.name" .) }}
{{- end -}}

{{/* Takes a size such as 8Gi. */}}
{{- define "boltmem.mebibytes" -}}
{{ mul (regexFind "^[0-9]+" .) (get (dict "Mi" 1 "Gi" 1024 "Ti" 1048576) (regexFind "[MGT]i$" .)) }}
{{- end -}}
