# Checks a merge request for each cluster in .otelsync/clusters.yaml, and attaches what it would do.
# Set the CI/CD variable OTELSYNC_IMAGE to the image that you built.
otelsync:
  image:
    # A job needs a shell, which otelsync's image lacks, so its static programs are copied into this one.
    name: gcr.io/go-containerregistry/crane:debug
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  before_script:
    # For a private registry, run `crane auth login` first.
    - crane export "$OTELSYNC_IMAGE" - | tar -x -C / usr/local/bin
    - export PATH="/usr/local/bin:$PATH"
  script:
    - otelsync check .
    - otelsync diff --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --format markdown >otelsync-diff.md
    - otelsync diff --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
  artifacts:
    when: always
    expose_as: otelsync diff
    paths: [otelsync-diff.md]
