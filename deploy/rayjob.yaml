# The whole pipeline on Kubernetes. docs/cluster.md says what to fill in, and what has been tried.
apiVersion: v1
kind: ConfigMap
metadata:
  name: fire-dist-nodes
data:
  # The job cannot ask KubeRay what it may start. Keep this in step with the groups below.
  nodes.yaml: |
    max_workers: 24
    available_node_types:
      cpu: { max_workers: 16, resources: { CPU: 15 } }
      gpu: { max_workers: 8, resources: { CPU: 7, GPU: 1 } }
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: fire-dist
spec:
  entrypoint: python -m jobs.train_wacky 's3://BUCKET/wacky/*' --out s3://BUCKET/run --workers 2:8
  backoffLimit: 3 # if the head is lost, a new cluster goes on from the last checkpoint
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: { mode: token }
    enableInTreeAutoscaling: true
    autoscalerOptions: { version: v2, idleTimeoutSeconds: 120 }
    headGroupSpec:
      rayStartParams: { num-cpus: "0" } # it runs the driver, and no task
      template:
        spec:
          containers:
            - name: head
              image: &image REGISTRY/fire-dist:latest
              env:
                - { name: FIRE_DIST_CLUSTER_FILE, value: /etc/fire-dist/nodes.yaml }
                - { name: RAY_JOB_STOP_WAIT_TIME_S, value: "120" } # for a last checkpoint
              envFrom: &credentials
                - secretRef: { name: fire-dist-bucket }
              resources:
                limits: { cpu: "3", memory: 12Gi, ephemeral-storage: 20Gi }
              volumeMounts:
                - { name: nodes, mountPath: /etc/fire-dist }
          volumes:
            - { name: nodes, configMap: { name: fire-dist-nodes } }
    workerGroupSpecs:
      - groupName: cpu # preparing and scoring
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                envFrom: *credentials
                resources:
                  limits: { cpu: "15", memory: 48Gi, ephemeral-storage: 40Gi } # shards take up to 20 GB
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        labels: { fire-dist/role: training } # so no other task starts one
        rayStartParams: {}
        template:
          metadata:
            labels: &training { fire-dist/role: training }
          spec:
            affinity: # all in one zone: between zones, every merge of the table would be billed
              podAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  - { topologyKey: topology.kubernetes.io/zone, labelSelector: { matchLabels: *training } }
            tolerations:
              - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
            containers:
              - name: worker
                image: *image
                envFrom: *credentials
                resources:
                  limits: { cpu: "7", memory: 24Gi, nvidia.com/gpu: "1", ephemeral-storage: 40Gi }
