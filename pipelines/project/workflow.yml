# Reproduces the pipeline for each pull request, and fails if the detector is worse than on the target branch.
# Set the repository variable DIFFCRNN_SOURCE to where pip finds diffcrnn: a git URL or a wheel.
# Unless the data is in the repository, add the credentials of your DVC remote to the "Reproduce" step.
name: gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
    env:
      DIFFCRNN_SOURCE: ${{ vars.DIFFCRNN_SOURCE }}
      BASELINE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install "${DIFFCRNN_SOURCE:?set the repository variable DIFFCRNN_SOURCE}"
      - name: Reproduce
        run: |
          if [ -n "$(dvc remote list)" ]; then dvc pull --allow-missing; fi
          dvc repro
      - name: Gate
        run: diffcrnn gate --baseline "$BASELINE" --rescore | tee -a "$GITHUB_STEP_SUMMARY"
