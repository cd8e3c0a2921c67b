# Rendered from the chart by deploy/render-manifests. Do not edit.
