apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: resizer}
spec:
  scaleTargetRef: {name: resizer, envSourceContainerName: app}
  triggers:
    - type: aws-sqs-queue
      authenticationRef: {name: aws}
      metadata:
        queueURLFromEnv: QUEUE
        awsRegion: eu-west-1
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: aws}
spec:
  secretTargetRef:
    - {parameter: awsAccessKeyID, name: aws, key: AWS_ACCESS_KEY_ID}
    - {parameter: awsSecretAccessKey, name: aws, key: secret}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: resizer}
spec:
  template:
    spec:
      containers:
        - name: proxy
          env: [{name: QUEUE, value: of-the-proxy}]
        - name: app
          envFrom:
            - configMapRef: {name: settings}
            - {prefix: AWS_, secretRef: {name: aws}}
          env:
            - {name: QUEUE, value: images}
            - {name: MAPPED, valueFrom: {configMapKeyRef: {name: settings, key: QUEUE}}}
            - {name: HIDDEN, valueFrom: {secretKeyRef: {name: aws, key: url}}}
            - {name: BUILT, value: $(QUEUE)-2}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: LITERAL, value: hunter2}
            - {name: LOGIN, value: "https://app:hunter2@sqs.test/1/images"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {QUEUE: videos, OTHER: sounds}
---
apiVersion: v1
kind: Secret
metadata: {name: aws}
stringData: {id: AKIDEXAMPLE, secret: hunter2}
