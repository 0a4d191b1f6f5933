# Reproduces the pipeline for each pull request, and fails if the detector is worse than on the target branch.
# In the repository's settings, under "Secrets and variables":
#   variable DIFFCRNN_SOURCE  where pip finds the diffcrnn that you use: a git URL with its commit, or a wheel
#   secret DVC_CONFIG_LOCAL   the text of a .dvc/config.local with the credentials of your DVC remote
#   secret DVC_KEY_FILE       an SSH key or Google key file, if any, which that text names as tmp/key
name: __NAME__
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
        working-directory: __FOLDER__
    env:
      DIFFCRNN_SOURCE: ${{ vars.DIFFCRNN_SOURCE }}
      BASELINE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: __PYTHON__
      - name: Install
        run: |
          pip install -c constraints.txt torch --index-url https://download.pytorch.org/whl/cpu
          pip install -c constraints.txt "${DIFFCRNN_SOURCE:?set the repository variable DIFFCRNN_SOURCE}"
      - name: Reach the remote
        env:
          DVC_CONFIG_LOCAL: ${{ secrets.DVC_CONFIG_LOCAL }}
          DVC_KEY_FILE: ${{ secrets.DVC_KEY_FILE }}
        run: |
          umask 077
          mkdir -p .dvc/tmp
          printf '%s\n' "$DVC_CONFIG_LOCAL" > .dvc/config.local
          printf '%s\n' "$DVC_KEY_FILE" > .dvc/tmp/key
          remotes=$(dvc config --list | grep '^remote\..*\.url=' || true)
          for kind in s3 gs azure ssh gdrive oss webdav webhdfs hdfs; do
            if grep -Eq "url=${kind}s?://" <<< "$remotes"; then pip install -c constraints.txt "dvc[$kind]"; fi
          done
      - name: Reproduce
        run: |
          if [ -n "$(dvc remote list)" ]; then dvc pull --allow-missing; fi
          dvc repro
      - name: Compare
        continue-on-error: true
        run: diffcrnn compare "$BASELINE" workspace | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Gate
        run: |
          echo >> "$GITHUB_STEP_SUMMARY"
          diffcrnn gate --baseline "$BASELINE" --rescore 2>&1 | tee -a "$GITHUB_STEP_SUMMARY"
