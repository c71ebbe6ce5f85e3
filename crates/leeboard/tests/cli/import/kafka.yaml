apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: mailer
  annotations: {autoscaling.keda.sh/paused: "false"}
spec:
  scaleTargetRef: {name: mailer}
  minReplicaCount: 2
  maxReplicaCount: 30
  fallback: {failureThreshold: 2, replicas: 5}
  advanced: {restoreToOriginalReplicaCount: true}
  triggers:
    - {type: cpu, metricType: Utilization, metadata: {value: "60"}}
    - type: kafka
      metadata:
        bootstrapServers: kafka.example:9092
        consumerGroup: mailer
        topic: mail
        lagThreshold: "50"
        activationLagThreshold: "3"
        # Leeboard has no Kerberos, so this trigger needs the bridge.
        sasl: gssapi
