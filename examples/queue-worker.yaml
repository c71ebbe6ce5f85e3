# Workers that take jobs from a Redis list. They sleep while it is empty, and only idle ones are scaled in.
# Each serves {"jobs": N} at :8080/busy.
apiVersion: leeboard.dev/v1alpha1
kind: PodScaler
metadata: {name: mailer, namespace: jobs}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: mailer}
  minReplicas: 0
  maxReplicas: 50
  metrics:
    - type: Redis
      redis:
        addresses: ["redis.jobs:6379"]
        key: mail
        authSecretRef: {name: redis}
        # One pod sends about 5 mails a second.
        target: {type: Backlog, podRate: 5, drainWithin: 2m}
  scaleIn:
    rankBy:
      - {type: PodHttp, podHttp: {port: 8080, path: /busy, jsonPointer: /jobs}}
    holdAbove: 0
    maxHold: 2h
---
apiVersion: v1
kind: Secret
metadata:
  name: redis
  namespace: jobs
  labels: {leeboard.dev/readable: "true"}
  annotations: {leeboard.dev/hosts: "redis.jobs:6379"}
stringData: {password: REPLACE_ME}
