# Packs from one bucket to another on 16 pods, with no shared volume. Set IMAGE to an image that has
# shardpack, and give the service account access to both buckets. Then:
#
#   shardpack plan s3://raw/photos -o s3://data/ds --labels dirs --parts 16
#   kubectl apply --filename pack.yaml
#   kubectl wait --for=condition=complete --timeout=24h job/shardpack
#   shardpack finish s3://data/ds
#
# All three steps must use the same build of shardpack.
apiVersion: batch/v1
kind: Job
metadata:
  name: shardpack
spec:
  completionMode: Indexed
  completions: 16 # as many as the plan has parts
  parallelism: 16
  backoffLimit: 32 # a pod that starts again keeps the shards that its part has finished
  template:
    spec:
      serviceAccountName: shardpack
      restartPolicy: Never
      containers:
        - name: run
          image: IMAGE
          command: [shardpack, run, "s3://data/ds", --part, "$(PART)/16"]
          env:
            - name: PART
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            requests: { cpu: "4", memory: 2Gi }
            limits: { memory: 2Gi }
