kind: Deployment
