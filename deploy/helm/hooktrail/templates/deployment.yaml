apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hooktrail.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "hooktrail.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "hooktrail.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      imagePullSecrets: {{ .Values.image.pullSecrets | toJson }}
      nodeSelector: {{ .Values.nodeSelector | toJson }}
      tolerations: {{ .Values.tolerations | toJson }}
      affinity: {{ .Values.affinity | toJson }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "hooktrail.selector" . | nindent 14 }}
      containers:
        - name: hooktrail
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - name: HOOKTRAIL_CONFIG
              value: /etc/hooktrail/config/hooktrail.toml
            - name: HOOKTRAIL_PUBLIC_URL
              value: {{ required "publicUrl is needed" .Values.publicUrl | quote }}
            - name: HOOKTRAIL_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: {{ required "existingSecret is needed" .Values.existingSecret | quote }}, key: database-url }
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: http, containerPort: 7878 }
          # Migrations run before the first answer.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 120
          # It does not ask the database, whose outage a restart would not mend.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Lets the Service stop sending requests here first.
            preStop:
              exec: { command: [sleep, "5"] }
          resources: {{ .Values.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/hooktrail/config, readOnly: true }
            - { name: secret, mountPath: /etc/hooktrail/secret, readOnly: true }
            - { name: data, mountPath: /var/lib/hooktrail }
            - { name: signing-key, mountPath: /var/lib/hooktrail/signing.key, subPath: signing.key, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.shimVolume }}
            - { name: shims, mountPath: /usr/local/share/hooktrail/shims, readOnly: true }
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ include "hooktrail.name" . }} }
        - name: secret
          secret: { secretName: {{ .Values.existingSecret | quote }} }
        # Naming the key keeps a replica from starting without it.
        - name: signing-key
          secret:
            secretName: {{ .Values.existingSecret | quote }}
            items: [{ key: signing-key, path: signing.key }]
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        {{- with .Values.shimVolume }}
        - name: shims
          {{- toYaml . | nindent 10 }}
        {{- end }}
