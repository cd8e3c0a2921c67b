apiVersion: v2
name: rankwise
description: Sizes, places and pins MPIJobs.
type: application
version: 0.1.0
appVersion: "0.1.0"
# Service account tokens name their node, and pods have scheduling gates, from here on.
kubeVersion: ">=1.30.0-0"
