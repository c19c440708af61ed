# Copy to .github/workflows/ in the repository that holds bqtools.yaml. deploy/README.md lists the variables.
name: bqtools

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    # Notices a schedule that has stopped, which logs no error to alert on.
    - cron: "37 6 * * *"

permissions:
  contents: read
  id-token: write

# Deploys wait for each other, and none is cancelled halfway.
concurrency:
  group: bqtools-${{ github.event_name }}-${{ github.ref }}

env:
  BQTOOLS_TARGET: prod

defaults:
  run:
    # Named, so that a command that fails before a pipe fails its step.
    shell: bash

jobs:
  bqtools:
    # GitHub gives a pull request from a fork no identity token.
    if: ${{ !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Install bqtools
        env:
          SOURCE: ${{ vars.BQTOOLS_SOURCE }}
        run: pip install "bqtools[schedule] @ ${SOURCE:?set the variable BQTOOLS_SOURCE to a git URL}"

      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.BQTOOLS_IDENTITY_PROVIDER }}
          service_account: ${{ github.event_name == 'push' && vars.BQTOOLS_DEPLOYER || vars.BQTOOLS_READER }}

      - name: Plan
        if: github.event_name == 'pull_request'
        run: |
          bqtools plan | tee "$RUNNER_TEMP/plan.txt"
          sed 's/^/    /' "$RUNNER_TEMP/plan.txt" >> "$GITHUB_STEP_SUMMARY"

      - name: Deploy
        if: github.event_name == 'push'
        run: bqtools deploy

      - name: Check that every flow is fresh
        if: github.event_name == 'schedule'
        run: bqtools status --check
