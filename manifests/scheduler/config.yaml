# gang-extender scheduler-config --url http://127.0.0.1:8888 --scheduler-name gang-scheduler --scheduler-name scheduler-plugins-scheduler
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  resourceName: gang-scheduler
clientConnection:
  qps: 500
  burst: 1000
podMaxBackoffSeconds: 2
percentageOfNodesToScore: 10
profiles:
- schedulerName: gang-scheduler
- schedulerName: scheduler-plugins-scheduler
extenders:
- urlPrefix: http://127.0.0.1:8888
  nodeCacheCapable: true
  ignorable: false
  filterVerb: filter
  prioritizeVerb: prioritize
  preemptVerb: preempt
  weight: 3
  httpTimeout: 5s
- urlPrefix: http://127.0.0.1:8888
  nodeCacheCapable: true
  ignorable: false
  bindVerb: bind
  httpTimeout: 1h
