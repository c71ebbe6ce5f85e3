apiVersion: v1
kind: List
items:
  - apiVersion: leeboard.dev/v1alpha1
    kind: PodScaler
    metadata:
      name: !!str web
      annotations:
        note: >-
          Two lines
          in one
    spec:
      scaleTargetRef: {kind: Deployment, name: web}
      <<: [&bounds {minReplicas: 1, maxReplicas: 0x10}]
      zones: {<<: *bounds}
      behavior:
        scaleUp: &rules
          stabilizationWindowSeconds: 60
          tolerance: 50m
          policies: [{type: Percent, value: 50, periodSeconds: 60}]
        scaleDown: *rules
