apiVersion: v2
name: gang-extender
description: A second kube-scheduler that binds a group of pods whole or not at all
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"  # without -0, a provider's suffix would not match
